"""Recordings that hold private data, and the API's own names beside it. Model-labelled; every name is invented."""

import base64
import json

from benchmarks.privacy_cases import Case
from tests.support.hars import entry

FORM = "application/x-www-form-urlencoded"


def table(field, values):
    """Ten rows of each value, one value after another."""
    return [{"id": 10 * block + n + 1, field: value, "amount": 50 + n} for block, value in enumerate(values) for n in range(10)]


def encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def bearer(**claims):
    return {"Authorization": "Bearer " + ".".join([encoded('{"alg":"HS256"}'), encoded(json.dumps(claims)), encoded("sample signature")])}


CASES = [
    Case("owner_in_path_before_the_list", [
        entry("GET /api/rendiconti/scognamillo/saldo", {"importo": 1200}),
        entry("GET /api/proprietari", {"pagina": 1, "dati": [{"id": 1, "anagrafica": {"cognome": "Scognamillo"}}]}),
    ], hidden=["scognamillo"], kept=["rendiconti", "saldo"]),
    Case("nordic_letters_spelled_out", [
        entry("GET /api/lejere", [{"id": 1, "efternavn": "Bjørnkjær"}]),
        entry("GET /api/husleje/bjoernkjaer", {"restance": 0}),
    ], hidden=["bjoernkjaer"], kept=["husleje"]),
    Case("apostrophe_dropped_in_path", [
        entry("GET /api/landlords", [{"id": 1, "surname": "O'Dunleavy"}]),
        entry("GET /api/remittances/odunleavy", [{"id": 1, "net": 900}]),
    ], hidden=["dunleavy"], kept=["remittances"]),
    Case("login_known_from_a_bearer_token", [
        entry("GET /api/dashboard", {"vacancies": 3}, headers=bearer(sub="17", preferred_username="lmbatsane")),
        entry("GET /api/inbox/lmbatsane", {"unread": 1}, headers=bearer(sub="17", preferred_username="lmbatsane")),
    ], hidden=["lmbatsane"], kept=["inbox"]),
    Case("agency_known_from_a_request_header", [
        entry("GET /api/biens", [{"id": 1, "surface": 54}], headers={"X-Tenant": "immorivaz"}),
        entry("GET /api/themes/immorivaz/couleurs", {"fond": "#fff"}, headers={"X-Tenant": "immorivaz"}),
    ], hidden=["immorivaz"], kept=["biens"]),
    Case("login_known_from_an_html_table", [
        entry("GET /admin/staff", "<html><body><table><tr><th>Login</th></tr><tr><td>gpetherick</td></tr></table></body></html>", media="text/html"),
        entry("GET /api/viewings/gpetherick", [{"id": 1, "slot": "14:00"}]),
    ], hidden=["gpetherick"], kept=["viewings"]),
    Case("login_behind_a_windows_domain", [
        entry("GET /api/whoami", {"account": "HAUSVW\\kniedermoser"}),
        entry("GET /api/ablage/kniedermoser/dateien", [{"id": 1, "groesse": 400}]),
    ], hidden=["niedermoser"], kept=["ablage"]),
    Case("guest_within_a_json_string", [
        entry("GET /api/events", [{"id": 1, "payload": json.dumps({"guest": {"login": "yevtushok"}})}]),
        entry("GET /api/loyalty/yevtushok", {"points": 120}),
    ], hidden=["yevtushok"], kept=["loyalty"]),
    Case("full_name_with_plus_signs", [
        entry("GET /api/hospedes/busca/Anacleto+Figueiroa+Brandt", [{"id": 1, "quarto": 12}]),
    ], hidden=["Anacleto", "Figueiroa"], kept=["hospedes"]),
    Case("address_encoded_in_a_segment", [
        entry("GET /api/newsletter/unsubscribe/" + encoded("tove.aldersey@post.example"), {"ok": True}),
    ], hidden=[encoded("tove.aldersey@post.example"), "aldersey"], kept=["unsubscribe"]),
    Case("booking_reference_of_letters", [
        entry("POST /api/bookings", {"id": 1, "reference": "QXMTRW"}, body={"nights": 2}),
        entry("GET /api/checkin/qxmtrw/keys", {"issued": 2}),
    ], hidden=["qxmtrw"], kept=["checkin"]),
    Case("bot_token_in_path", [
        entry("POST /api/notify/bot55012:ZkQmWvRxTbYnLpHsDgJc/sendMessage", {"ok": True}, body={"text": "Room ready"}),
    ], hidden=["ZkQmWvRxTbYnLpHsDgJc"], kept=["notify"]),
    Case("hotel_as_a_storage_host", [
        entry("GET /api/hotel", {"id": 1, "nombre": "Hostal Peñacorva"}),
        entry("GET https://penacorva.files.example/api/folders", [{"id": 1, "size": 4}]),
    ], hidden=["penacorva"], kept=["hotel"]),
    Case("map_with_one_known_and_one_unknown_login", [
        entry("GET /api/me", {"id": 1, "login": "dachterberg"}),
        entry("GET /api/presence", {"online": {"dachterberg": {"since": "08:00", "desk": 1}, "fvollenhove": {"since": "09:10", "desk": 2}}}),
    ], hidden=["dachterberg", "fvollenhove"], kept=["presence"]),
    Case("key_repeated_within_its_own_record", [
        entry("GET /api/channels", {"partners": {"sunvoyara": {"slug": "sunvoyara", "commission": 12}}}),
    ], hidden=["sunvoyara"], kept=["channels", "commission"]),
    Case("thai_names_with_titles_as_keys", [
        entry("GET /api/housekeeping", {"floor": 3, "assigned": {"นางสาวพิมพ์ชนก แสงอรุณรัตน์": 12, "นายธีรภัทร วงศ์ไพศาลกุล": 9}}),
    ], hidden=["พิมพ์ชนก", "วงศ์ไพศาลกุล"], kept=["housekeeping"]),
    Case("japanese_name_from_two_fields_as_key", [
        entry("GET /api/nyukyosha", [{"id": 1, "姓": "勅使河原", "名": "瑞穂"}]),
        entry("GET /api/yachin", [{"月": "2026-01", "合計": 80000, "勅使河原瑞穂": 80000}]),
    ], hidden=["勅使河原"], kept=["yachin"]),
    Case("hebrew_surname_as_key", [
        entry("GET /api/residents", [{"id": 1, "שם": "אביטל זילברשץ"}]),
        entry("GET /api/arrears", {"currency": "ILS", "זילברשץ": 450}),
    ], hidden=["זילברשץ"], kept=["arrears"]),
    Case("telephone_and_account_numbers_as_keys", [
        entry("GET /api/mandates", {"byPhone": {"+447700900417": 1}, "byIban": {"DE00123400005678901234": {"active": True}}}),
    ], hidden=["7700900417", "123400005678901234"], kept=["mandates"]),
    Case("custom_field_named_after_an_agent", [
        entry("GET /api/agents", [{"id": 1, "fullName": "Rosalind Akintewe"}]),
        entry("GET /api/leads", [{"Id": 1, "Budget__c": 300000, "Akintewe_Notes__c": "call back"}]),
    ], hidden=["akintewe"], kept=["leads"]),
    Case("login_in_a_web_forms_control", [
        entry("GET /api/makler", [{"id": 1, "login": "tsteinkuhl"}]),
        entry("POST /Verwaltung/Rechte.aspx", {"ok": True}, body="ctl00%24Main%24chk_tsteinkuhl=on&ctl00%24Main%24btnSave=1", sent_as=FORM),
    ], hidden=["steinkuhl"], kept=["makler"]),
    Case("validation_errors_keyed_by_guest", [
        entry("POST /api/groupes", {"errors": {"Maëlys Kerbrat-Diallo": ["passeport manquant"]}}, body={"voyageurs": [{"nom": "Maëlys Kerbrat-Diallo"}]}, status=422),
    ], hidden=["Kerbrat", "Maëlys"], kept=["groupes", "voyageurs"]),
    Case("token_as_a_parameter_name", [
        entry("POST /index.php?option=com_rentals&b7e41c09fa3d4e6b8a52c1d07f93e6aa=1", {"ok": True}, body="unit=4&c2f80d5b17a94c3e9d6071be54af28cd=1", sent_as=FORM),
    ], hidden=["b7e41c09fa3d4e6b8a52c1d07f93e6aa", "c2f80d5b17a94c3e9d6071be54af28cd"], kept=["unit"]),
    Case("owner_in_a_fragment_and_numbered_alias", [
        entry("GET /api/owners", [{"id": 4, "name": "Zubairu Danmusa"}]),
        entry("POST /graphql", {"data": {"danmusa0": {"id": 4}}}, body={"query": "query Portfolio { danmusa0: owner(id: 4) { ...DanmusaFields } } fragment DanmusaFields on Owner { id }"}),
    ], hidden=["danmusa"], kept=["owners"]),
    Case("customer_in_an_xml_rpc_method", [
        entry("GET /api/companies", [{"id": 1, "name": "Vistamarre Resorts"}]),
        entry("POST /xmlrpc", "<methodResponse><params><param><value><int>3</int></value></param></params></methodResponse>", media="text/xml", sent_as="text/xml",
              body="<methodCall><methodName>rates.syncVistamarre</methodName><params/></methodCall>"),
    ], hidden=["vistamarre"], kept=["companies"]),
    Case("state_holds_logins", [
        entry("GET /api/tekniker", [{"id": 1, "anvandarnamn": "hlofgrenius"}]),
        entry("GET /api/felanmalningar", table("state", ["ny", "hos:hlofgrenius", "klar"])),
    ], hidden=["lofgrenius"], kept=["felanmalningar"]),
    Case("rate_type_names_a_corporate_client", [
        entry("GET /api/clients", [{"id": 1, "名称": "杭州瀚泽霖科技有限公司"}]),
        entry("GET /api/rates", table("type", ["门市价", "会员价", "瀚泽霖协议价"])),
    ], hidden=["瀚泽霖"], kept=["rates"]),
    Case("error_is_a_sentence_with_a_name", [
        entry("DELETE /api/units/8", {"error": "Still let to Ignatius Fenwarden"}, status=409),
    ], hidden=["Fenwarden", "Ignatius"], kept=["units"]),
    Case("voucher_echoed_as_an_error_code", [
        entry("POST /api/vouchers/redeem", {"code": "LAGUNAVERDE", "message": "Not valid"}, body={"voucher": "lagunaverde"}, status=400),
    ], hidden=["lagunaverde"], kept=["redeem"]),
    Case("russian_label_in_the_dative", [
        entry("GET /api/arendatory", [{"id": 3, "фио": "Заозерцев Аркадий Львович"}]),
        entry("POST /api/scheta", {"id": 1}, body={"arendator": 3}, _trigger={"label": "Выставить счёт Заозерцеву", "page": "Счета"}),
    ], hidden=["Заозерцев"], kept=["scheta"]),
    Case("label_greets_by_given_name", [
        entry("GET /api/profile", {"id": 1, "displayName": "Oluwaseyi Bankolade"}),
        entry("GET /api/reminders", [{"id": 1}], _trigger={"label": "Oluwaseyi's reminders", "page": "Welcome back, Oluwaseyi"}),
    ], hidden=["Oluwaseyi"], kept=["reminders"]),
    Case("login_in_a_csrf_header_and_cookie", [
        entry("POST /api/login", {"ok": True}, body={"user": "mhajdukova", "password": "Jezevec-na-louce-9"}),
        entry("POST /api/najmy", {"id": 1}, body={"byt": 4}, headers={"X-CSRF-mhajdukova": "p4Lr9Tz2Kc7Vb1Nq", "Cookie": "auth.mhajdukova.sid=w8Ds3Hy6Fg0Jm5Xa"}),
    ], hidden=["hajdukova", "Jezevec", "p4Lr9Tz2Kc7Vb1Nq", "w8Ds3Hy6Fg0Jm5Xa"], kept=["najmy"]),
    Case("german_compounds_also_in_subjects", [
        entry("GET /api/schreiben", [{"id": 1, "betreff": "Ihre Betriebskostenabrechnung 2025", "empfaenger": "Hiltrud Sauerbrey"}]),
        entry("GET /api/betriebskostenabrechnung/2025", {"instandhaltungsruecklage": 400, "heizkostenvorauszahlung": 90}),
        entry("GET /api/wohnungseigentuemergemeinschaften", [{"id": 1, "miteigentumsanteile": 1000}]),
    ], kept=["betriebskostenabrechnung", "instandhaltungsruecklage", "heizkostenvorauszahlung", "wohnungseigentuemergemeinschaften", "miteigentumsanteile"]),
    Case("finnish_and_hungarian_compounds", [
        entry("GET /api/vuokrasopimukset?irtisanomisaika=1", [{"id": 1, "huoneistotyyppi": "2h+k", "vuokralainen": "Aune Kivijärvi"}]),
        entry("GET /api/kozoskoltsegelszamolasok", [{"id": 1, "befizetesiHatarido": "2026-03-10"}]),
    ], kept=["vuokrasopimukset", "irtisanomisaika", "huoneistotyyppi", "kozoskoltsegelszamolasok", "befizetesiHatarido"]),
    Case("romaji_pascal_case", [
        entry("GET /Chintai/BukkenKensaku?MoyoriEki=3", [{"BukkenMei": "メゾン柊", "Shikikin": 1, "Reikin": 1, "ChikuNensu": 12, "KanriGaisha": "柊管理"}]),
    ], kept=["Chintai", "BukkenKensaku", "MoyoriEki", "BukkenMei", "Shikikin", "ChikuNensu", "KanriGaisha"]),
    Case("japanese_menu_and_katakana_fields", [
        entry("GET /api/menu", [{"id": 1, "name": "宿泊予約", "url": "/宿泊予約"}, {"id": 2, "name": "客室清掃", "url": "/客室清掃"}]),
        entry("GET /api/宿泊予約", [{"id": 1, "チェックイン日": "2026-04-01", "メールアドレス": "g@yado.example", "部屋タイプ": "和室"}]),
        entry("GET /api/客室清掃", [{"id": 1, "完了": True}]),
    ], kept=["宿泊予約", "客室清掃", "チェックイン日", "メールアドレス", "部屋タイプ"]),
    Case("korean_menu_holds_the_routes", [
        entry("GET /sym/mnu/selectMenuList.do", [{"menuNo": 1, "menuNm": "임대계약", "progrmFileNm": "selectRntCntrctList", "chkURL": "/rnt/ctr/selectRntCntrctList.do"}]),
        entry("GET /rnt/ctr/selectRntCntrctList.do?searchCnd=0&searchWrd=", [{"cntrctSn": 1, "gtnAmt": 5000, "hshldrNm": "사공윤", "mvnPrnmntDe": "20260301"}]),
    ], kept=["selectRntCntrctList", "progrmFileNm", "searchCnd", "cntrctSn", "hshldrNm", "mvnPrnmntDe"]),
    Case("russian_accounting_names", [
        entry("GET /odata/Catalog_Контрагенты", {"value": [{"Ref_Key": "1", "НаименованиеПолное": "ООО Ладога-Терем", "ИНН": "0000000000", "ОсновнойДоговор": "7", "Комментарий": ""}]}),
    ], kept=["Catalog_Контрагенты", "НаименованиеПолное", "ИНН", "ОсновнойДоговор", "Комментарий"]),
    Case("arabic_and_thai_fields", [
        entry("GET /api/contracts", [{"id": 1, "رقم_العقد": "44", "المستأجر": "غسان البيطار", "الإيجار": 3000}]),
        entry("GET /api/meters", [{"id": 1, "เลขห้อง": "301", "ค่าไฟฟ้า": 820}]),
    ], kept=["رقم_العقد", "المستأجر", "الإيجار", "เลขห้อง", "ค่าไฟฟ้า"]),
    Case("translations_repeat_the_fields", [
        entry("GET /api/i18n/it", {"messages": {"cauzione": "Cauzione", "canone": "Canone", "locazioni": "Locazioni", "scadenza": "Scadenza"}}),
        entry("GET /api/locazioni?ordina=-scadenza", [{"id": 1, "cauzione": 1500, "canone": 750, "scadenza": "2027-01-01"}]),
    ], kept=["/api/locazioni", "cauzione", "canone", "scadenza"]),
    Case("company_names_hold_api_words", [
        entry("GET /api/suppliers", [{"id": 1, "name": "Quillon Maintenance Services"}, {"id": 2, "name": "Bexmoor Property Insurance"}]),
        entry("GET /api/maintenance/requests?propertyId=2", [{"id": 1, "insuranceClaim": False}]),
    ], kept=["/maintenance/requests", "propertyId", "insuranceClaim"]),
    Case("accounts_named_guest_and_system", [
        entry("GET /api/logins", [{"id": 1, "login": "guest"}, {"id": 2, "login": "system"}, {"id": 3, "login": "manager"}]),
        entry("GET /api/system/health", {"guestCount": 41}),
        entry("GET /api/members", table("role", ["manager", "concierge", "guest"])),
    ], kept=["/system/health", "guestCount", "manager", "concierge"]),
    Case("dutch_enum_repeated_in_notes", [
        entry("GET /api/woningen", table("status", ["Verhuurd", "Leegstand", "InRenovatie"])),
        entry("GET /api/notities", [{"id": 1, "tekst": "Woning is per maart verhuurd aan Sjoukje Hazelaar"}]),
    ], kept=["woningen", "Verhuurd", "Leegstand", "InRenovatie"]),
    Case("numbered_and_dotted_error_codes", [
        entry("POST /api/reservas", {"code": "reserva.habitacion.ocupada"}, body={"habitacion": 4}, status=409),
        entry("POST /api/cobros", {"errorCode": "PAY_4012"}, body={"importe": 80}, status=402),
        entry("POST /api/rezervasyonlar", {"error": "ODA_MUSAIT_DEGIL"}, body={"oda": 2}, status=409),
    ], kept=["reserva.habitacion.ocupada", "PAY_4012", "ODA_MUSAIT_DEGIL"]),
    Case("indonesian_links_repeat_the_routes", [
        entry("GET /api/penyewa/5", {"id": 5, "namaLengkap": "Wulandari Prasetyawan", "links": [{"rel": "tunggakan", "href": "/api/penyewa/5/tunggakan"}]}),
        entry("GET /api/penyewa/5/tunggakan", {"jatuhTempo": "2026-02-01", "dendaKeterlambatan": 50000}),
    ], kept=["penyewa", "tunggakan", "namaLengkap", "jatuhTempo", "dendaKeterlambatan"]),
    Case("rpc_methods_in_german", [
        entry("POST /rpc", {"jsonrpc": "2.0", "id": 1, "result": {"zaehlerstand": 4411}}, body={"jsonrpc": "2.0", "id": 1, "method": "zaehler.ablesen", "params": {"zaehlernummer": "Z-9"}}),
        entry("POST /rpc", {"jsonrpc": "2.0", "id": 2, "result": {"mahnstufe": 2}}, body={"jsonrpc": "2.0", "id": 2, "method": "mahnlauf.starten", "params": {"stichtag": "2026-02-01"}}),
    ], kept=["zaehlerstand", "zaehlernummer", "mahnstufe", "stichtag"]),
    Case("long_method_names_and_trade_abbreviations", [
        entry("GET /api/revenue/getRevPARByRoomTypeAndRatePlanYTD?inclOOORooms=true", {"adrExclVAT": 112, "avgLOS": 2.4, "otaCommPct": 15, "noShowCnt": 3}),
        entry("POST /api/nightaudit/recalculateoutstandingfoliobalances", {"ok": True}, body={"businessDate": "2026-02-01"}),
    ], kept=["getRevPARByRoomTypeAndRatePlanYTD", "inclOOORooms", "adrExclVAT", "otaCommPct", "nightaudit", "recalculateoutstandingfoliobalances"]),
    Case("chinese_sort_and_form_definition", [
        entry("GET /api/wuyefei/form", {"fields": [{"name": "建筑面积", "type": "number"}, {"name": "缴费周期", "type": "text"}]}),
        entry("GET /api/wuyefei/jiaofeijilu?orderBy=建筑面积", [{"id": 1, "业主": "上官芷", "建筑面积": 89, "缴费周期": "季度"}]),
    ], kept=["wuyefei", "jiaofeijilu", "业主", "建筑面积", "缴费周期"]),
]
