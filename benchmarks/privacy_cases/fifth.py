"""Recordings that hold private data, and the API's own names beside it. Model-labelled; every name is invented."""

from benchmarks.privacy_cases import Case
from tests.support.hars import entry


def listing(field, *values, **others):
    return {"results": [{"id": 100 + n, field: value, **others} for n, value in enumerate(values * 12)]}


CASES = [
    # Private data that must not be published.
    Case(
        "guest_with_stroked_letters",
        [
            entry("GET /v2/guests", [{"id": 1, "guest": "Bjørg Løvås"}]),
            entry("GET /v2/folios/bjorg-lovas/charges", [{"id": 4, "nights": 2}]),
        ],
        hidden=["bjorg", "lovas"],
        kept=["folios", "charges"],
    ),
    Case(
        "vietnamese_name_run_together",
        [
            entry("GET /v2/housekeepers", [{"id": 2, "hoTen": "Đặng Thùy Trang"}]),
            entry("GET /v2/rota/dangthuytrang", {"rooms": 14}),
        ],
        hidden=["dangthuytrang"],
        kept=["rota", "hoTen"],
    ),
    Case(
        "initial_and_surname_of_listed_teacher",
        [
            entry("GET /v2/teachers", [{"id": 6, "forename": "Gwen", "surname": "Pennyworth"}]),
            entry("GET /v2/timetable/gpennyworth", {"periods": 22}),
        ],
        hidden=["pennyworth"],
        kept=["timetable"],
    ),
    Case(
        "apostrophe_dropped_from_slug",
        [
            entry("POST /v2/tenancies", {"id": 3}, body={"occupants": [{"name": "Cormac O'Halloran"}]}),
            entry("GET /v2/deposits/ohalloran", {"held": 1200}),
        ],
        hidden=["halloran"],
        kept=["deposits", "occupants"],
    ),
    Case(
        "animal_surname_at_end_of_route",
        [
            entry("GET /v2/vets", [{"id": 1, "lastName": "Fox"}, {"id": 2, "lastName": "Partridge"}]),
            entry("GET /v2/surgery/fox", {"slots": 3}),
            entry("GET /v2/oncall/partridge", {"nights": 2}),
        ],
        hidden=["surgery/fox", "surgery_fox", "partridge"],
        kept=["surgery", "oncall"],
    ),
    Case(
        "login_known_only_from_reply_header",
        [
            entry("GET /v2/ping", {"up": True}, response_headers={"X-Authenticated-User": "marigold"}),
            entry("GET /v2/preferences/marigold", {"compact": True}),
        ],
        hidden=["marigold"],
        kept=["preferences"],
    ),
    Case(
        "practice_known_only_from_cookie_value",
        [entry("GET /p/elmgrove/appointments", [{"id": 1, "chair": 2}], headers={"Cookie": "practice=elmgrove; lang=en"})],
        hidden=["elmgrove"],
        kept=["appointments"],
    ),
    Case(
        "domain_login_in_path",
        [
            entry("GET /v2/identity", {"principal": "CAMPUS\\rvasquez"}),
            entry("GET /v2/homedirs/rvasquez/quota", {"megabytes": 900}),
        ],
        hidden=["vasquez"],
        kept=["homedirs", "quota"],
    ),
    Case(
        "greek_name_without_accents_in_path",
        [
            entry("GET /v2/pelates", [{"id": 9, "eponymo": "ΚΑΡΑΒΙΔΑ"}]),
            entry("GET /v2/kratiseis/καραβίδα", [{"id": 1, "nychtes": 4}]),
        ],
        hidden=["καραβίδα", "καραβιδα"],
        kept=["kratiseis"],
    ),
    Case(
        "katakana_company_in_path",
        [
            entry("GET /v2/shiiresaki", [{"id": 2, "名称": "ミナヅキ食品"}]),
            entry("GET /v2/hacchu/ミナヅキ食品/rireki", [{"id": 1, "数量": 8}]),
        ],
        hidden=["ミナヅキ"],
        kept=["hacchu", "rireki"],
    ),
    Case(
        "customer_joined_to_route_word",
        [
            entry("GET /v2/wholesalers", [{"id": 5, "label": "Quince Orchard"}]),
            entry("GET /v2/downloads/pricelist-quince-orchard", {"lines": 85}),
        ],
        hidden=["quince", "orchard"],
        kept=["downloads"],
    ),
    Case(
        "handle_after_tilde",
        [entry("GET /v2/spaces/~yevgenia.tal/bookmarks", [{"id": 1, "pinned": True}])],
        hidden=["yevgenia"],
        kept=["bookmarks"],
    ),
    Case(
        "encoded_address_in_path",
        [entry("DELETE /v2/newsletter/fenella.oduya%40post.example/consent", {"removed": True})],
        hidden=["fenella", "oduya"],
        kept=["newsletter", "consent"],
    ),
    Case(
        "person_only_in_json_inside_a_string",
        [
            entry("GET /v2/audit", [{"id": 1, "payload": '{"actor": "kwabena", "floor": 2}'}]),
            entry("GET /v2/keycards/kwabena", {"doors": 7}),
        ],
        hidden=["kwabena"],
        kept=["keycards"],
    ),
    Case(
        "capital_letter_token_in_path",
        [entry("GET /v2/ical/ZQHXKRWMTBVJPNDLGF/feed", {"events": 12})],
        hidden=["ZQHXKRWMTBVJPNDLGF"],
        kept=["feed"],
    ),
    Case(
        "token_with_a_word_as_prefix",
        [entry("POST /v2/checkin/guest_pLxVqTnRzKwHbYcJ-fGdM/confirm", {"room": 214})],
        hidden=["pLxVqTnRzKwHbYcJ"],
        kept=["checkin", "confirm"],
    ),
    Case(
        "booking_reference_of_six_letters",
        [
            entry("POST /v2/reservations", {"locator": "BOKUTA"}, body={"adults": 2}),
            entry("GET /v2/itinerary/BOKUTA", {"legs": 2}),
        ],
        hidden=["bokuta"],
        kept=["itinerary", "locator"],
    ),
    Case(
        "school_inside_bucket_host_label",
        [
            entry("GET /v2/school", {"id": 1, "name": "Larkspur Academy"}),
            entry("GET /v2/terms", [{"id": 1}]),
            entry("GET /v2/pupils", [{"id": 1}]),
            entry("GET https://uploads-larkspur-prod.storage.example/manifest", {"files": 3}),
        ],
        hidden=["larkspur"],
        kept=["pupils"],
    ),
    Case(
        "random_letters_as_tunnel_host",
        [
            entry("GET /v2/printers", [{"id": 1}]),
            entry("GET /v2/receipts", [{"id": 1}]),
            entry("POST https://vkqzjxhwtbnrmpdc.relay.example/print", {"queued": True}, body={"copies": 1}),
        ],
        hidden=["vkqzjxhwtbnrmpdc"],
        kept=["receipts"],
    ),
    Case(
        "first_names_as_chart_series",
        [
            entry("GET /v2/stylists", {"names": ["Daisy", "Jasper", "Saffron"]}),
            entry("GET /v2/takings", [{"week": n, "Daisy": 40 + n, "Jasper": 35, "Saffron": 52} for n in range(1, 5)]),
        ],
        hidden=["daisy", "jasper", "saffron"],
        kept=["takings", "week"],
    ),
    Case(
        "key_repeated_in_its_own_record",
        [entry("GET /v2/landlords", {"byName": {"ashcombe": {"name": "Ashcombe Estates", "units": 12}}})],
        hidden=["ashcombe"],
        kept=["landlords", "units"],
    ),
    Case(
        "lowercase_full_name_as_key",
        [entry("GET /v2/search/frequent", {"hits": {"ines quaresma": 6}, "windowDays": 30})],
        hidden=["quaresma"],
        kept=["windowDays"],
    ),
    Case(
        "hangul_name_with_job_title_as_key",
        [
            entry("GET /v2/jikwon", [{"id": 1, "ireum": "선우다온", "jikgeup": "과장"}]),
            entry("GET /v2/siljeok", {"hapgye": 12, "선우다온과장": 12}),
        ],
        hidden=["선우다온"],
        kept=["siljeok", "jikgeup"],
    ),
    Case(
        "chinese_names_in_deep_map",
        [
            entry("GET /v2/banji", [{"id": 1, "xuesheng": [["欧阳芷", 11], ["闵浩然", 12]]}]),
            entry("GET /v2/chengji", {"terms": [{"term": 1, "scores": {"欧阳芷": 91, "闵浩然": 78}}]}),
        ],
        hidden=["欧阳芷", "闵浩然"],
        kept=["chengji", "scores"],
    ),
    Case(
        "devanagari_name_as_request_key",
        [entry("POST /v2/attendance", {"saved": 1}, body={"period": 3, "present": {"मीरा कुलकर्णी": True}})],
        hidden=["कुलकर्णी"],
        kept=["attendance", "period"],
    ),
    Case(
        "patient_numbers_and_phones_as_keys",
        [entry("GET /v2/recalls", {"due": {"PAT00731942": 2}, "texted": {"+447700900417": True}})],
        hidden=["00731942", "7700900417"],
        kept=["recalls", "texted"],
    ),
    Case(
        "login_in_namespaced_setting_key",
        [
            entry("POST /v2/signin", {"ok": True}, body={"credentials": {"who": "tamsin", "password": "Sample-only-4"}}),
            entry("GET /v2/settings", {"theme": "dark", "layout:tamsin:sidebar": True}),
        ],
        hidden=["tamsin", "Sample-only-4"],
        kept=["settings"],
    ),
    Case(
        "surname_as_bare_query_flag",
        [
            entry("GET /v2/borrowers", [{"id": 3, "sortName": "Plumber, Aldous"}]),
            entry("GET /v2/loans?plumber&limit=10", []),
        ],
        hidden=["plumber"],
        kept=["loans", "limit"],
    ),
    Case(
        "accented_name_in_nested_filter",
        [
            entry("GET /v2/medecins", [{"id": 1, "nom": "Lefèvre"}]),
            entry("GET /v2/consultations?filtre[medecin][lefevre]=1", []),
        ],
        hidden=["lefevre", "lefèvre"],
        kept=["consultations"],
    ),
    Case(
        "enum_that_is_wholly_logins",
        [
            entry("GET /v2/porters", [{"id": 1, "nick": "dunstan"}, {"id": 2, "nick": "ilario"}]),
            entry("GET /v2/errands", listing("kind", "dunstan", "ilario")),
        ],
        hidden=["dunstan", "ilario"],
        kept=["errands"],
    ),
    Case(
        "corporate_guest_in_rate_type",
        [
            entry("GET /v2/rates", listing("type", "rack", "corporate-iron-heron", "weekend")),
            entry("PUT /v2/contracts/2", {"ok": True}, body={"counterparty": "Iron Heron LLC"}),
        ],
        hidden=["heron"],
        kept=["counterparty"],
    ),
    Case(
        "short_login_in_status",
        [
            entry("GET /v2/pharmacists", [{"id": 1, "initials": "JXW"}]),
            entry("GET /v2/prescriptions", listing("status", "dispensed", "checked_by_jxw")),
        ],
        hidden=["jxw"],
        kept=["prescriptions"],
    ),
    Case(
        "tenant_from_header_in_pascal_case_error",
        [entry("GET /v2/menus", {"code": "TenantOleanderSuspended"}, headers={"X-Org-Slug": "oleander"}, status=403)],
        hidden=["oleander"],
        kept=["menus"],
    ),
    Case(
        "door_pin_inside_error_code",
        [entry("POST /v2/lockers/8/unlock?pin=730518", {"error": "pin_730518_rejected"}, status=400)],
        hidden=["730518"],
        kept=["unlock"],
    ),
    Case(
        "error_that_is_only_the_surname",
        [entry("POST /v2/enrolments", {"error": "nakagome"}, body={"pupil": {"familyName": "Nakagome"}}, status=409)],
        hidden=["nakagome"],
        kept=["enrolments", "familyName"],
    ),
    Case(
        "alias_known_from_variables",
        [
            entry(
                "POST /graphql",
                {"data": {"rent_villalobos": {"arrears": 0}}},
                body={
                    "query": "query Rent($who: String!) { rent_villalobos: lease(holder: $who) { arrears } }",
                    "variables": {"who": "Ximena Villalobos"},
                },
            )
        ],
        hidden=["villalobos", "ximena"],
        kept=["graphql"],
    ),
    Case(
        "login_in_cookie_set_at_sign_in",
        [
            entry(
                "POST /v2/auth",
                {"ok": True},
                body={"user": "Bramble"},
                response_headers={"Set-Cookie": "auth.bramble.token=p4w8n2c6v0x3; HttpOnly"},
            ),
            entry("GET /v2/kennels", [], headers={"Cookie": "auth.bramble.token=p4w8n2c6v0x3"}),
            entry("GET /v2/feeds", [], headers={"Cookie": "auth.bramble.token=p4w8n2c6v0x3"}),
        ],
        hidden=["bramble", "p4w8n2c6v0x3"],
        kept=["kennels"],
    ),
    Case(
        "possessive_first_name_in_label",
        [
            entry("GET /v2/children", [{"id": 2, "calledBy": "Poppy"}]),
            entry("GET /v2/children/2/diary", [], _trigger={"label": "Open Poppy's diary", "page": "Nursery"}),
        ],
        hidden=["poppy"],
        kept=["diary"],
    ),
    Case(
        "korean_label_with_particle",
        [
            entry(
                "POST /v2/allim",
                {"ok": True},
                body={"susinja": "제갈윤슬"},
                _trigger={"label": "제갈윤슬님에게 보내기", "page": "알림"},
            )
        ],
        hidden=["제갈윤슬"],
        kept=["allim", "susinja"],
    ),
    Case(
        "german_title_and_surname_in_label",
        [
            entry("GET /v2/patienten/5", {"id": 5, "stammdaten": {"familienname": "JÄGER"}}),
            entry("POST /v2/aufrufe", {"platz": 2}, _trigger={"label": "Frau Jäger aufrufen", "page": "Wartezimmer"}),
        ],
        hidden=["jäger", "jaeger"],
        kept=["aufrufe", "familienname"],
    ),
    # The API's own names, which must survive.
    Case(
        "german_property_compounds",
        [
            entry(
                "GET /v2/betriebskostenabrechnung/4/heizkostenverteilschluessel?abrechnungszeitraum=2025",
                {"mieterin": "Roswitha Plaggenborg", "wohnflaechenanteil": 0.18},
            )
        ],
        kept=["betriebskostenabrechnung", "heizkostenverteilschluessel", "abrechnungszeitraum", "wohnflaechenanteil"],
    ),
    Case(
        "german_short_nouns_numbers_only",
        [entry("GET /v2/mietkonto", [{"Monat": n, "Soll": 840, "Haben": 800, "Kaution": 0, "Mahngebuehr": 5} for n in (1, 2, 3)])],
        kept=["Monat", "Soll", "Haben", "Kaution", "Mahngebuehr"],
    ),
    Case(
        "german_clinic_abbreviations",
        [entry("GET /v2/faelle", [{"PAT_NACHN": "Uhlenbrock", "AUFN_DAT": "2026-02-03", "KSTTR_NR": 17, "icd10Schl": "J06.9"}])],
        kept=["faelle", "PAT_NACHN", "AUFN_DAT", "KSTTR_NR", "icd10Schl"],
    ),
    Case(
        "german_pascal_case_enum",
        [entry("GET /v2/zimmer", listing("state", "Bezugsfertig", "InReinigung", "WegenRenovierungGesperrt", gast="Till Ahrens"))],
        kept=["Bezugsfertig", "InReinigung", "WegenRenovierungGesperrt"],
    ),
    Case(
        "german_rpc_names_and_error",
        [
            entry(
                "POST /Dienste/Schulverwaltung.svc/ZeugnisdruckVorbereiten",
                {"errorCode": "NotenschlussNichtErreicht"},
                body={"Klassenleitung": "Berit Tews", "Halbjahr": 2},
                status=412,
            )
        ],
        kept=["Schulverwaltung", "ZeugnisdruckVorbereiten", "NotenschlussNichtErreicht", "Klassenleitung", "Halbjahr"],
    ),
    Case(
        "short_kanji_counts",
        [entry("GET /v2/yoyaku/ninzu", {"内訳": {"大人": 2, "小人": 1, "幼児": 0}, "泊数": 2, "入湯税": 300})],
        kept=["ninzu", "内訳", "大人", "小人", "幼児", "泊数", "入湯税"],
    ),
    Case(
        "long_kanji_fields_in_request",
        [
            entry(
                "POST /v2/資格確認",
                {"確認結果": True},
                body={"被保険者氏名": "早乙女 律", "健康保険被保険者証記号番号": "00-0000", "自己負担割合": 3},
            )
        ],
        kept=["資格確認", "被保険者氏名", "健康保険被保険者証記号番号", "自己負担割合"],
    ),
    Case(
        "katakana_numbers_only",
        [entry("GET /v2/kyakushitsu/aki", {"シングル": 4, "ツイン": 9, "スイート": 1, "キャンセル待ち": 2})],
        kept=["kyakushitsu", "シングル", "ツイン", "スイート", "キャンセル待ち"],
    ),
    Case(
        "kunrei_romaji_upper_snake",
        [
            entry(
                "GET /v2/tintaikeiyaku?BUKKEN_CD=12",
                [{"KEIYAKUSYA_MEI": "真壁 奏太", "YATIN_GAKU": 78000, "SIKIKIN": 78000, "KOUSIN_KBN": 1}],
            )
        ],
        kept=["tintaikeiyaku", "BUKKEN_CD", "KEIYAKUSYA_MEI", "YATIN_GAKU", "SIKIKIN", "KOUSIN_KBN"],
    ),
    Case(
        "romaji_routes_beside_romaji_names",
        [
            entry("GET /v2/tantosha", [{"id": 1, "shimei": "Shiori Takanashi"}, {"id": 2, "shimei": "Kenta Morishita"}]),
            entry("GET /v2/shiharai/furikomi-irai", {"tesuryo": 330}),
            entry("GET /v2/nenmatsuchouseishinkokusho", {"fuyouninzuu": 2}),
        ],
        kept=["tantosha", "shiharai", "furikomi-irai", "tesuryo", "nenmatsuchouseishinkokusho", "fuyouninzuu"],
    ),
    Case(
        "romaji_upper_snake_enum",
        [entry("GET /v2/shinryo", listing("type", "SHOSHIN", "SAISHIN", "HOUMON_SHINRYOU", kanja="日向 紬"))],
        kept=["SHOSHIN", "SAISHIN", "HOUMON_SHINRYOU", "kanja"],
    ),
    Case(
        "korean_vowelless_camel_case",
        [
            entry(
                "GET /sym/mnu/selectSchdulMngList.do?srchBgngYmd=20260301&srchWrd=",
                [{"frstRgtrNm": "어지호", "mblTelno": "010-0000-0000", "atchFileSn": 2, "prcsSttsCd": "02"}],
            )
        ],
        kept=["selectSchdulMngList", "srchBgngYmd", "frstRgtrNm", "mblTelno", "atchFileSn", "prcsSttsCd"],
    ),
    Case(
        "korean_pascal_case_numbers_only",
        [entry("GET /v2/Geupyeo/Gongje", {"Gukminyeongeum": 135000, "Geongangboheom": 106000, "Sodeukse": 74000})],
        kept=["Geupyeo", "Gongje", "Gukminyeongeum", "Geongangboheom", "Sodeukse"],
    ),
    Case(
        "korean_long_route_and_error",
        [
            entry(
                "POST /v2/woncheonjingsuyeongsujeung/jaebalgeup",
                {"code": "GWISOK_YEONDO_ORYU"},
                body={"sincheongja": "편도하", "gwisokYeondo": 2031},
                status=400,
            )
        ],
        kept=["woncheonjingsuyeongsujeung", "jaebalgeup", "GWISOK_YEONDO_ORYU", "sincheongja", "gwisokYeondo"],
    ),
    Case(
        "korean_abbreviated_amounts",
        [entry("GET /v2/gwanlibi", {"TOT_AMT": 182000, "ELCTY_CHRG": 41000, "WTRSPL_CHRG": 19000, "ARRRG_AMT": 0, "M01_AMT": 9})],
        kept=["gwanlibi", "TOT_AMT", "ELCTY_CHRG", "WTRSPL_CHRG", "ARRRG_AMT"],
    ),
    Case(
        "field_in_script_that_is_also_a_surname",
        [
            entry(
                "GET /assets/tarife.js",
                'fetch("/v2/saisonpreise").then(r => r.json()).then(p => zeige(p.sommer, p.winter));',
                media="application/javascript",
            ),
            entry("GET /v2/gaeste", [{"id": 1, "name": "Leonie Sommer"}]),
            entry("GET /v2/saisonpreise", {"sommer": 140, "winter": 95}),
        ],
        kept=["saisonpreise", "sommer", "winter"],
    ),
]
