"""Recordings that hold private data, and the API's own names beside it. Model-labelled; every name is invented."""

from benchmarks.privacy_cases import Case
from tests.support.hars import entry

FORM = "application/x-www-form-urlencoded"


def rows(field, values, **others):
    return [{"id": n + 1, field: values[n % len(values)], **others} for n in range(30)]


def graphql(query, data):
    return entry("POST /graphql", {"data": data}, body={"query": query})


CASES = [
    # Private data that must not be published.
    Case(
        "surname_that_is_a_trade_in_path",
        [
            entry("GET /api/fahrer", [{"nr": 4, "vorname": "Annegret", "nachname": "Fischer"}]),
            entry("GET /api/tourenplan/fischer", {"stopps": 11}),
        ],
        hidden=["fischer"],
        kept=["tourenplan", "nachname"],
    ),
    Case(
        "umlaut_spelled_out_in_slug",
        [
            entry("GET /api/personal", [{"id": 2, "anzeigename": "Sören Rößler"}]),
            entry("GET /api/zeitkonto/soeren-roessler", {"saldo": 14.5}),
        ],
        hidden=["soeren", "roessler"],
        kept=["zeitkonto", "saldo"],
    ),
    Case(
        "turkish_dotless_i_in_slug",
        [
            entry("GET /api/couriers", [{"id": 8, "fullName": "Işıl Kılıçaslan"}]),
            entry("GET /api/shifts/isil-kilicaslan/current", {"minutes": 310}),
        ],
        hidden=["kilicaslan"],
        kept=["shifts"],
    ),
    Case(
        "company_of_ordinary_words_as_root",
        [
            entry("GET /api/account", {"id": 3, "organisation": {"title": "Copper Kettle Ltd"}}),
            entry("GET /copper-kettle/api/stocktakes", [{"id": 1, "counted": 40}]),
        ],
        hidden=["copper-kettle", "copper_kettle", "copperkettle"],
        kept=["stocktakes"],
    ),
    Case(
        "tenant_known_only_from_request_header",
        [entry("GET /api/ledgers/moorhen/balances", {"debit": 5, "credit": 9}, headers={"X-Tenant": "moorhen"})],
        hidden=["moorhen"],
        kept=["balances"],
    ),
    Case(
        "three_letter_login_in_path",
        [
            entry("GET /api/ich", {"id": 19, "kennung": "qzb"}),
            entry("GET /api/postfach/qzb/ungelesen", {"anzahl": 2}),
        ],
        hidden=["qzb"],
        kept=["postfach", "ungelesen"],
    ),
    Case(
        "login_known_only_from_form_post",
        [
            entry("POST /j_security_check", {"ok": True}, body="j_username=thistle&j_password=Beispiel77", sent_as=FORM),
            entry("GET /api/desk/thistle/reminders", [{"id": 1, "done": False}]),
        ],
        hidden=["thistle", "Beispiel77"],
        kept=["reminders"],
    ),
    Case(
        "login_known_only_from_table_cells",
        [
            entry("GET /api/grid", {"columns": ["id", "login", "active"], "rows": [[1, "nandakumar", 1], [2, "ebba", 0]]}),
            entry("GET /api/permissions/nandakumar", {"canApprove": True}),
        ],
        hidden=["nandakumar"],
        kept=["permissions", "canApprove"],
    ),
    Case(
        "mailbox_name_in_path_before_it_is_listed",
        [
            entry("GET /api/calendars/ottoline/events", [{"id": 7, "allDay": True}]),
            entry("GET /api/directory", [{"id": 1, "mail": "ottoline@freight.example"}]),
        ],
        hidden=["ottoline"],
        kept=["calendars", "allDay"],
    ),
    Case(
        "cyrillic_surname_in_path",
        [
            entry("GET /api/sotrudniki", [{"id": 1, "fio": "Ветрова Дарья Олеговна"}]),
            entry("GET /api/tabel/ветрова", {"chasy": 152}),
        ],
        hidden=["ветрова"],
        kept=["tabel", "chasy"],
    ),
    Case(
        "hangul_name_in_path",
        [
            entry("GET /api/sawon", [{"sabun": 1042, "성명": "남궁서린"}]),
            entry("GET /api/geuntae/남궁서린", {"근무일수": 21}),
        ],
        hidden=["남궁서린"],
        kept=["geuntae", "근무일수"],
    ),
    Case(
        "name_reversed_in_file_name",
        [
            entry("GET /api/nurses/12", {"id": 12, "given": "Marisol", "family": "Etxeberria"}),
            entry("GET /api/payslips/Etxeberria_Marisol.json", {"gross": 3900}),
        ],
        hidden=["etxeberria", "marisol"],
        kept=["payslips"],
    ),
    Case(
        "customer_in_odata_key",
        [entry("GET /odata/Debitoren('Lindqvist')/OffenePosten", {"value": [{"Betrag": 81}]})],
        hidden=["lindqvist"],
        kept=["OffenePosten"],
    ),
    Case(
        "login_in_matrix_parameter",
        [entry("GET /api/worklist;assignee=pdelacroix/summary", {"assignee": "pdelacroix", "overdue": 3})],
        hidden=["delacroix"],
        kept=["overdue"],
    ),
    Case(
        "lowercase_token_in_path",
        [entry("GET /api/freigabe/wqzhtkvbnxplrdjmcgfy/vorschau", {"seiten": 3})],
        hidden=["wqzhtkvbnxplrdjmcgfy"],
        kept=["vorschau"],
    ),
    Case(
        "voucher_in_groups_of_letters",
        [
            entry("POST /api/vouchers", {"voucher": "KXWP-RTVB-MQZD"}, body={"amount": 25}),
            entry("POST /api/redeem/KXWP-RTVB-MQZD", {"remaining": 0}),
        ],
        hidden=["KXWP", "RTVB", "MQZD"],
        kept=["redeem"],
    ),
    Case(
        "invitation_made_of_words",
        [
            entry("POST /api/invitations", {"inviteCode": "amber-walrus-lantern"}, body={"seats": 1}),
            entry("GET /api/join/amber-walrus-lantern", {"valid": True}),
        ],
        hidden=["walrus", "lantern"],
        kept=["inviteCode"],
    ),
    Case(
        "customer_as_label_of_second_host",
        [
            entry("GET /api/mandant", {"id": 1, "firma": "Tannhof Molkerei KG"}),
            entry("GET /api/belege", [{"id": 1}]),
            entry("GET /api/konten", [{"id": 1}]),
            entry("GET https://tannhof.archive.example/v1/documents", [{"id": 5}]),
        ],
        hidden=["tannhof"],
        kept=["belege"],
    ),
    Case(
        "dictionary_logins_as_keys",
        [
            entry("GET /api/agents", [{"id": 1, "handle": "baker"}, {"id": 2, "handle": "swallow"}]),
            entry("GET /api/queue/load", {"openTickets": {"baker": 4, "swallow": 9}}),
        ],
        hidden=["baker", "swallow"],
        kept=["openTickets"],
    ),
    Case(
        "unlisted_login_beside_listed_ones",
        [
            entry("GET /api/crew", [{"id": 1, "login": "hvalgren"}, {"id": 2, "login": "mokonjo"}]),
            entry("GET /api/overtime", {"byLogin": {"hvalgren": 3, "mokonjo": 1, "tbrisbois": 6}}),
        ],
        hidden=["hvalgren", "mokonjo", "tbrisbois"],
        kept=["overtime"],
    ),
    Case(
        "surname_comma_initial_as_key",
        [entry("GET /api/dienstplan", {"woche": 14, "besetzung": {"Vogelsang, H.": ["Mo", "Di"]}})],
        hidden=["vogelsang"],
        kept=["besetzung"],
    ),
    Case(
        "japanese_companies_as_keys",
        [entry("GET /api/urikake", {"得意先別残高": {"株式会社霧島紙工": 820000, "有限会社鳩羽商店": 45000}})],
        hidden=["霧島紙工", "鳩羽商店"],
        kept=["urikake"],
    ),
    Case(
        "kanji_name_without_its_space_as_key",
        [
            entry("GET /api/shain", [{"id": 3, "氏名": "鷲尾　千景"}]),
            entry("GET /api/zangyo", {"合計": 31, "鷲尾千景": 31}),
        ],
        hidden=["鷲尾"],
        kept=["zangyo", "氏名"],
    ),
    Case(
        "arabic_names_as_keys",
        [entry("GET /api/commissions", {"totals": {"ليلى الحوراني": 410, "سامر القباني": 275}})],
        hidden=["الحوراني", "القباني"],
        kept=["commissions"],
    ),
    Case(
        "surname_inside_a_column_name",
        [
            entry("GET /api/vertreter", [{"id": 1, "name": "Ute Zimmermann"}, {"id": 2, "name": "Falk Niehaus"}]),
            entry("GET /api/auswertung", [{"monat": 1, "umsatz_zimmermann": 900, "umsatz_niehaus": 750}]),
        ],
        hidden=["zimmermann", "niehaus"],
        kept=["auswertung"],
    ),
    Case(
        "number_plates_as_keys_of_request",
        [entry("PUT /api/fleet/mileage", {"saved": 1}, body={"readings": {"HH-QX4471": 80211}})],
        hidden=["QX4471"],
        kept=["mileage", "readings"],
    ),
    Case(
        "login_in_dotted_parameter_name",
        [
            entry("GET /api/editors", {"items": [{"id": 5, "account": {"uid": "szabolcs"}}]}),
            entry("GET /api/drafts?include.szabolcs=true&pageSize=20", []),
        ],
        hidden=["szabolcs"],
        kept=["drafts", "pageSize"],
    ),
    Case(
        "name_in_form_field_brackets",
        [entry("POST /api/praemien", {"ok": True}, body="jahr=2026&betrag%5BImke+Dallmeyer%5D=400", sent_as=FORM)],
        hidden=["dallmeyer"],
        kept=["praemien"],
    ),
    Case(
        "surname_in_upper_snake_enum",
        [
            entry("GET /api/approvers", [{"id": 1, "displayName": "Odile Carpenter"}]),
            entry("GET /api/claims", rows("state", ["SUBMITTED", "WITH_CARPENTER", "SETTLED"])),
        ],
        hidden=["carpenter"],
        kept=["claims"],
    ),
    Case(
        "customer_in_camel_case_role",
        [
            entry("GET /api/clients", [{"id": 1, "legalName": "Brightwater Inc."}]),
            entry("GET /api/members", rows("role", ["viewer", "brightwaterAdmin"])),
        ],
        hidden=["brightwater"],
        kept=["members"],
    ),
    Case(
        "enum_named_by_a_search_term",
        [
            entry("GET /api/suppliers?companyName=Havlicek", []),
            entry("GET /api/imports", rows("type", ["manual", "havlicek_feed", "scheduled"])),
        ],
        hidden=["havlicek"],
        kept=["imports", "companyName"],
    ),
    Case(
        "lock_holder_in_error_code",
        [
            entry("GET /api/akten/31", {"id": 31, "bearbeiter": "Gesine Koch"}),
            entry("PUT /api/akten/31", {"code": "GESPERRT_DURCH_KOCH"}, body={"frist": 14}, status=423),
        ],
        hidden=["koch"],
        kept=["bearbeiter"],
    ),
    Case(
        "recovery_code_of_letters_echoed",
        [entry("POST /api/mfa/recover", {"errorCode": "HVTRQW"}, body={"backup": "hvtrqw"}, status=401)],
        hidden=["hvtrqw"],
        kept=["recover"],
    ),
    Case(
        "workspace_from_query_in_error_code",
        [entry("GET /api/exports?workspace=saltmarsh", {"error": "quota.saltmarsh.exceeded"}, status=429)],
        hidden=["saltmarsh"],
        kept=["exports"],
    ),
    Case(
        "camel_case_alias_of_a_person",
        [
            graphql(
                'query Balances { leaveOfNiamhTierney: employee(name: "Niamh Tierney") { daysLeft } }',
                {"leaveOfNiamhTierney": {"daysLeft": 6}},
            )
        ],
        hidden=["niamh", "tierney"],
        kept=["graphql"],
    ),
    Case(
        "alias_known_from_its_own_reply",
        [
            graphql(
                "query Shops { gooseberry: merchant(id: 7) { tradingName } }",
                {"gooseberry": {"tradingName": "Gooseberry & Sons"}},
            )
        ],
        hidden=["gooseberry"],
        kept=["graphql"],
    ),
    Case(
        "tenant_in_session_cookie_name",
        [
            entry("GET /api/whoami", {"realm": "kranichwerk"}, headers={"Cookie": "kranichwerk_session=s7d2k9f4h1m8"}),
            entry("GET /api/parcels", [], headers={"Cookie": "kranichwerk_session=s7d2k9f4h1m8"}),
            entry("GET /api/depots", [], headers={"Cookie": "kranichwerk_session=s7d2k9f4h1m8"}),
        ],
        hidden=["kranichwerk", "s7d2k9f4h1m8"],
        kept=["parcels"],
    ),
    Case(
        "label_with_verb_and_word_like_name",
        [
            entry(
                "POST /api/leads/4/assign",
                {"id": 4, "owner": {"first": "Holly", "last": "Shepherd"}},
                body={"ownerId": 9},
                _trigger={"label": "Assign to Holly Shepherd", "page": "Leads"},
            )
        ],
        hidden=["holly shepherd", "shepherd"],
        kept=["ownerId"],
    ),
    Case(
        "japanese_label_with_honorific",
        [
            entry("GET /api/kokyaku/6", {"id": 6, "sei": "勅使河原", "mei": "澪"}),
            entry(
                "POST /api/kokyaku/6/renraku",
                {"ok": True},
                _trigger={"label": "勅使河原様に連絡", "page": "顧客詳細"},
            ),
        ],
        hidden=["勅使河原"],
        kept=["renraku"],
    ),
    Case(
        "page_title_with_customer_from_nested_array",
        [
            entry("GET /api/regions", [{"id": 1, "branches": [{"id": 2, "accounts": [{"name": "Silver Birch Dental"}]}]}]),
            entry("GET /api/statements", [], _trigger={"label": "Refresh", "page": "Statements - Silver Birch Dental"}),
        ],
        hidden=["silver birch", "birch dental"],
        kept=["statements"],
    ),
    # The API's own names, which must survive.
    Case(
        "german_long_compound_routes",
        [
            entry("GET /api/umsatzsteuervoranmeldungen", [{"id": 1, "erstellerin": "Wiebke Harms", "zahllast": 410}]),
            entry("GET /api/arbeitsunfaehigkeitsbescheinigungen/7/pruefvermerk", {"geprueft": True}),
        ],
        kept=["umsatzsteuervoranmeldungen", "arbeitsunfaehigkeitsbescheinigungen", "pruefvermerk", "zahllast"],
    ),
    Case(
        "german_pascal_case_numbers_only",
        [entry("GET /api/Lohnlauf/Summen", {"Bruttolohn": 4100, "Lohnsteuer": 612, "Kirchensteuer": 49, "Nettolohn": 2690})],
        kept=["Lohnlauf", "Bruttolohn", "Lohnsteuer", "Kirchensteuer", "Nettolohn"],
    ),
    Case(
        "german_erp_abbreviations",
        [entry("GET /erp/kreditoren?BUKRS=1000&GJAHR=2026", [{"LIFNR": "70012", "NAME1": "Ostermann KG", "ZTERM": "0001"}])],
        kept=["kreditoren", "BUKRS", "GJAHR", "LIFNR", "NAME1", "ZTERM"],
    ),
    Case(
        "german_enum_values",
        [
            entry(
                "GET /api/reklamationen",
                rows("status", ["IN_PRUEFUNG", "GUTSCHRIFT_ERTEILT", "ABGELEHNT"], melder="Hauke Jessen"),
            )
        ],
        kept=["IN_PRUEFUNG", "GUTSCHRIFT_ERTEILT", "ABGELEHNT", "melder"],
    ),
    Case(
        "german_error_codes",
        [
            entry("POST /api/buchungen", {"code": "BUCHUNGSPERIODE_GESCHLOSSEN"}, body={"sollkonto": 4400}, status=409),
            entry("POST /api/lastschriften", {"error": "mandatsreferenz_fehlt"}, body={"zahler": "Edda Rehm"}, status=422),
        ],
        kept=["BUCHUNGSPERIODE_GESCHLOSSEN", "mandatsreferenz_fehlt", "sollkonto"],
    ),
    Case(
        "german_fields_with_umlauts",
        [entry("GET /api/packstuecke/3", {"empfänger": "Malte Övermann", "maße": {"länge": 40, "höhe": 12, "stückzahl": 6}})],
        kept=["packstuecke", "empfänger", "länge", "höhe", "stückzahl"],
    ),
    Case(
        "kanji_numbers_only",
        [entry("GET /api/kyuyo/meisai", {"基本給": 280000, "通勤手当": 12000, "所得税": 7100, "差引支給額": 241000})],
        kept=["kyuyo", "meisai", "基本給", "通勤手当", "所得税", "差引支給額"],
    ),
    Case(
        "kana_fields_beside_people",
        [entry("GET /api/kaiin", [{"会員番号": 18, "フリガナ": "クロサワ リオ", "ポイント残高": 320, "お届け先": "架空市一丁目"}])],
        kept=["会員番号", "フリガナ", "ポイント残高", "お届け先"],
    ),
    Case(
        "japanese_routes_and_parameters",
        [entry("GET /api/在庫/棚卸一覧?倉庫コード=3&基準日=2026-03-31", [{"品番": "A-10", "担当者": "柊 真帆"}])],
        kept=["棚卸一覧", "倉庫コード", "基準日", "品番", "担当者"],
    ),
    Case(
        "romaji_long_compounds",
        [
            entry(
                "GET /api/seikyushohakkoichiran?shimebi=20",
                [{"torihikisakiMei": "葛城製作所", "zeikomiKingaku": 55000, "nyukinYoteibi": "2026-04-30"}],
            )
        ],
        kept=["seikyushohakkoichiran", "shimebi", "torihikisakiMei", "zeikomiKingaku", "nyukinYoteibi"],
    ),
    Case(
        "romaji_enum_and_error_code",
        [
            entry("GET /api/ringi", rows("status", ["shinseichu", "shoninzumi", "sashimodoshi"], kiansha="宇佐美 蓮")),
            entry("POST /api/ringi/2/kessai", {"errorCode": "KENGEN_FUSOKU"}, status=403),
        ],
        kept=["shinseichu", "shoninzumi", "sashimodoshi", "KENGEN_FUSOKU", "kessai"],
    ),
    Case(
        "romaji_pascal_case_numbers_only",
        [entry("GET /api/Uriage/Shukei", {"Uriagedaka": 910, "Genka": 540, "Arari": 370, "Shohizei": 91})],
        kept=["Shukei", "Uriagedaka", "Genka", "Arari", "Shohizei"],
    ),
    Case(
        "korean_abbreviated_columns",
        [
            entry(
                "GET /cust/selectCustList.do?bizrno=0000000000",
                [{"CUST_NM": "표하늘", "RPRSV_NM": "탁민재", "DLNG_YMD": "20260302", "SPLY_AMT": 70000, "USE_YN": "Y"}],
            )
        ],
        kept=["selectCustList", "bizrno", "CUST_NM", "RPRSV_NM", "DLNG_YMD", "SPLY_AMT"],
    ),
    Case(
        "korean_romanised_routes",
        [
            entry("GET /api/segeumgyesanseo/balhaeng", [{"georaecheo": "누리솔상사", "gonggeupgaaek": 500000}]),
            entry("GET /api/jaegohyeonhwang", {"ipgo": 30, "chulgo": 12, "janryang": 18}),
        ],
        kept=["segeumgyesanseo", "balhaeng", "georaecheo", "gonggeupgaaek", "jaegohyeonhwang", "chulgo"],
    ),
    Case(
        "korean_romanised_enum",
        [entry("GET /api/gyeoljae", rows("state", ["SEUNGIN_DAEGI", "BANRYEO", "WANRYO"], gianja="봉수아"))],
        kept=["gyeoljae", "SEUNGIN_DAEGI", "BANRYEO", "WANRYO", "gianja"],
    ),
    Case(
        "route_in_script_that_is_also_a_surname",
        [
            entry("GET /static/app.js", 'const stock = () => fetch("/api/lager/bestand");', media="application/javascript"),
            entry("GET /api/kontakte", [{"id": 1, "name": "Pernilla Lager"}]),
            entry("GET /api/lager/bestand", {"mindestmenge": 5}),
        ],
        kept=["/lager/bestand", "mindestmenge"],
    ),
]
