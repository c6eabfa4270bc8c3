"""Recordings that hold private data, and the API's own names beside it. Model-labelled; every name is invented."""

from benchmarks.privacy_cases import Case
from tests.support.hars import entry

FORM = "application/x-www-form-urlencoded"


def rows(field, values, **rest):
    """Eight rows for each value: enough for an enum."""
    return [{"id": n + 1, field: values[n % len(values)], **rest} for n in range(max(24, 8 * len(values)))]


CASES = [
    Case("umlaut_spelled_out_in_path", [
        entry("GET /api/fahrer", [{"id": 1, "nachname": "Rößlhuber", "klasse": "CE"}]),
        entry("GET /api/tourenplan/roesslhuber", {"stopps": 14}),
    ], hidden=["roesslhuber", "Rößlhuber"], kept=["tourenplan"]),
    Case("login_is_the_local_part_of_an_address", [
        entry("GET /api/moi", {"id": 4, "courriel": "gquillevere@transports-armor.example"}),
        entry("GET /api/conges/gquillevere/solde", {"jours": 12}),
    ], hidden=["gquillevere"], kept=["conges", "solde"]),
    Case("cyrillic_surname_romanised_in_path", [
        entry("GET /api/sotrudniki", [{"id": 3, "фамилия": "Бурундуков", "отдел": "Склад"}]),
        entry("GET /api/tabel/burundukov", {"часы": 160}),
    ], hidden=["burundukov", "Бурундуков"], kept=["tabel"]),
    Case("dotless_i_in_path", [
        entry("GET /api/personel", [{"id": 8, "soyad": "KILIÇKIRAN"}]),
        entry("GET /api/bordro/kilickiran", {"tutar": 41200}),
    ], hidden=["kilickiran"], kept=["bordro"]),
    Case("carrier_at_the_end_of_a_long_list", [
        entry("GET /api/carriers", [{"id": n, "slug": f"haulier-{n}"} for n in range(900)] + [{"id": 900, "slug": "velmora"}]),
        entry("GET /api/rates/velmora/current", {"perKm": 1.4}),
    ], hidden=["velmora"], kept=["rates"]),
    Case("tenant_as_host_label", [
        entry("GET https://brandlwerk.fleet.example/api/account", {"id": 1, "company": "Brandlwerk Spedition KG"}),
        entry("GET https://brandlwerk.fleet.example/api/vehicles", [{"id": 1, "axles": 3}]),
    ], hidden=["brandlwerk"], kept=["vehicles"]),
    Case("full_name_in_a_file_name", [
        entry("GET /api/documentos/nomina_Eulalia_Berrocal_Quintanar.pdf", "%PDF-1.4", media="application/pdf"),
        entry("GET /api/documentos", [{"id": 1, "paginas": 2}]),
    ], hidden=["Berrocal", "Quintanar"], kept=["documentos"]),
    Case("share_link_of_lower_case_letters", [
        entry("GET /api/tracking/qzvkxmwrtplhdjnbfgcs/events", [{"id": 1, "city": "Linz"}]),
    ], hidden=["qzvkxmwrtplhdjnbfgcs"], kept=["tracking"]),
    Case("session_in_a_matrix_parameter", [
        entry("GET /dispo/auftraege;jsessionid=7C1FA09BD34E58A2C6F0917B4DE2A835.node2", [{"id": 1, "gewicht": 400}]),
    ], hidden=["7C1FA09BD34E58A2C6F0917B4DE2A835"], kept=["auftraege"]),
    Case("odata_key_holds_a_login", [
        entry("GET /odata/Drivers", {"value": [{"Id": 2, "UserName": "pvanterpool"}]}),
        entry("GET /odata/Drivers('pvanterpool')/Licences", {"value": [{"Id": 5}]}),
    ], hidden=["pvanterpool"], kept=["Drivers"]),
    Case("logins_as_keys_under_dates", [
        entry("GET /api/pracownicy", [{"id": 1, "login": "bszczurek"}, {"id": 2, "login": "hdrozdowicz"}]),
        entry("GET /api/grafik", {"dni": {"2026-03-02": {"bszczurek": {"godziny": 8}, "hdrozdowicz": {"godziny": 6}}}}),
    ], hidden=["bszczurek", "hdrozdowicz"], kept=["grafik"]),
    Case("arabic_full_names_as_keys", [
        entry("GET /api/commissions", {"total": 900, "byAgent": {"نادر عبد الحليم القرعاني": 500, "سهى مروان الدباغ": 400}}),
    ], hidden=["القرعاني", "الدباغ"], kept=["commissions"]),
    Case("korean_name_beside_fixed_fields", [
        entry("GET /api/staff", [{"id": 1, "성명": "남궁도윤"}]),
        entry("GET /api/overtime", {"month": "2026-02", "closed": False, "남궁도윤": 14}),
    ], hidden=["남궁도윤"], kept=["overtime"]),
    Case("customer_in_a_flattened_column", [
        entry("GET /api/customers", [{"id": 1, "name": "Oskarvik"}, {"id": 2, "name": "Telmaro"}]),
        entry("GET /api/pivot", [{"week": 9, "revenue_oskarvik": 1200, "revenue_telmaro": 800}]),
    ], hidden=["oskarvik", "telmaro"], kept=["pivot"]),
    Case("login_in_a_form_field_name", [
        entry("GET /api/equipe", [{"id": 1, "identifiant": "mlescouarch"}]),
        entry("POST /api/droits", {"ok": True}, body="droits%5Bmlescouarch%5D%5Blecture%5D=1&valider=1", sent_as=FORM),
    ], hidden=["mlescouarch"], kept=["droits"]),
    Case("customer_in_a_parameter_name", [
        entry("GET /api/clientes", [{"id": 1, "razaoSocial": "Itaberuçu Cargas Ltda"}]),
        entry("GET /api/fretes?pagina=1&incluir_itaberucu=true", [{"id": 1, "valor": 90}]),
    ], hidden=["itaberucu"], kept=["fretes", "pagina"]),
    Case("tenant_in_a_header_name", [
        entry("GET /api/tenant", {"id": 1, "slug": "norrkvist"}),
        entry("GET /api/shipments", [{"id": 1}], headers={"X-Norrkvist-Api-Key": "Zr8Kq2Vn5Xw1Lp7Tb4Hd"}),
    ], hidden=["norrkvist", "Zr8Kq2Vn5Xw1Lp7Tb4Hd"], kept=["shipments"]),
    Case("login_in_a_cookie_name", [
        entry("GET /api/me", {"id": 1, "username": "okwudili"}, headers={"Cookie": "session_okwudili=f93ka72mzq81xw5bd0"}),
        entry("GET /api/depots", [{"id": 1}], headers={"Cookie": "session_okwudili=f93ka72mzq81xw5bd0"}),
    ], hidden=["okwudili", "f93ka72mzq81xw5bd0"], kept=["depots"]),
    Case("people_as_xml_elements", [
        entry("GET /api/disponenten", [{"id": 1, "kennung": "haberzettl"}, {"id": 2, "kennung": "wimbauer"}]),
        entry("GET /api/auslastung", "<auslastung><haberzettl>12</haberzettl><wimbauer>9</wimbauer></auslastung>", media="application/xml"),
    ], hidden=["haberzettl", "wimbauer"], kept=["auslastung"]),
    Case("tenant_in_an_rpc_method", [
        entry("POST /rpc", {"jsonrpc": "2.0", "id": 1, "result": {"tenant": "calderuno"}}, body={"jsonrpc": "2.0", "id": 1, "method": "account.current", "params": {}}),
        entry("POST /rpc", {"jsonrpc": "2.0", "id": 2, "result": [{"id": 1}]}, body={"jsonrpc": "2.0", "id": 2, "method": "calderuno.invoices.list", "params": {"limit": 5}}),
    ], hidden=["calderuno"], kept=["rpc"]),
    Case("customer_in_an_operation_name", [
        entry("GET /api/accounts", [{"id": 7, "name": "Thandeko Freight"}]),
        entry("POST /graphql", {"data": {"loads": [{"id": 1}]}}, body={"operationName": "ThandekoOpenLoads", "query": "query ThandekoOpenLoads { loads(account: 7) { id } }"}),
    ], hidden=["Thandeko"], kept=["accounts"]),
    Case("alias_from_a_vietnamese_name", [
        entry("GET /api/nhan-vien", [{"id": 5, "hoTen": "Đặng Thuỳ Khuyên"}]),
        entry("POST /graphql", {"data": {"dangThuyKhuyen": {"trips": 4}}}, body={"query": "query Totals { dangThuyKhuyen: driver(id: 5) { trips } }"}),
    ], hidden=["Khuyen", "Khuyên"], kept=["nhan-vien"]),
    Case("status_names_an_approver", [
        entry("GET /api/approvers", [{"id": 1, "lastName": "Ferreirinha"}]),
        entry("GET /api/expenses", rows("status", ["DRAFT", "WAITING_FERREIRINHA", "PAID"])),
    ], hidden=["ferreirinha"], kept=["expenses"]),
    Case("type_is_the_customer", [
        entry("GET /api/kunden", [{"id": 1, "firma": "Zellwanger AG"}, {"id": 2, "firma": "Prantlhof GmbH"}]),
        entry("GET /api/paletten", rows("type", ["zellwanger", "prantlhof", "euro"])),
    ], hidden=["zellwanger", "prantlhof"], kept=["paletten"]),
    Case("error_code_names_the_lock_holder", [
        entry("GET /api/users", [{"id": 2, "login": "tmakgoba"}]),
        entry("PUT /api/routes/4", {"code": "LOCKED_BY_TMAKGOBA"}, body={"stops": 3}, status=409),
    ], hidden=["tmakgoba"], kept=["routes"]),
    Case("recovery_code_echoed_as_error_code", [
        entry("POST /api/auth/recover", {"error": "already_used", "code": "KWHT-RPZM"}, body={"recoveryCode": "kwht-rpzm"}, status=422),
    ], hidden=["kwht", "rpzm"], kept=["recover"]),
    Case("label_with_a_japanese_name_unspaced", [
        entry("GET /api/drivers", [{"id": 3, "氏名": "鵜飼 宗一郎"}]),
        entry("POST /api/dispatch", {"ok": True}, body={"driverId": 3}, _trigger={"label": "鵜飼さんに配車する", "page": "配車表"}),
    ], hidden=["鵜飼"], kept=["dispatch"]),
    Case("label_with_a_declined_polish_name", [
        entry("GET /api/kierowcy", [{"id": 6, "imie": "Bożydar", "nazwisko": "Trzciniecki"}]),
        entry("POST /api/wiadomosci", {"id": 1}, body={"odbiorca": 6}, _trigger={"label": "Napisz do Bożydara Trzcinieckiego", "page": "Kierowcy"}),
    ], hidden=["Trzciniecki", "Bożydar"], kept=["wiadomosci"]),
    Case("page_title_with_a_hindi_name", [
        entry("GET /api/employees/9", {"id": 9, "नाम": "हर्षवर्धन कुलश्रेष्ठ"}),
        entry("GET /api/payslips?employee=9", [{"id": 1}], _trigger={"label": "वेतन पर्ची", "page": "हर्षवर्धन कुलश्रेष्ठ - प्रोफ़ाइल"}),
    ], hidden=["कुलश्रेष्ठ", "हर्षवर्धन"], kept=["payslips"]),
    Case("login_known_from_the_sign_in_form", [
        entry("POST /auth/signin", {"ok": True}, body="benutzer=ugschwendt&kennwort=Tannenzapfen%2177", sent_as=FORM),
        entry("GET /api/postfach/ugschwendt/ungelesen", {"anzahl": 3}),
    ], hidden=["ugschwendt", "Tannenzapfen"], kept=["postfach"]),
    Case("thai_customer_in_path", [
        entry("GET /api/customers", [{"id": 1, "ชื่อบริษัท": "บริษัท รุ่งทวีกิจขนส่ง จำกัด"}]),
        entry("GET /api/statements/รุ่งทวีกิจขนส่ง", {"balance": 1200}),
    ], hidden=["รุ่งทวีกิจ"], kept=["statements"]),
    Case("number_plates_as_keys", [
        entry("GET /api/fuel", {"litres": {"RO-KX4471": 320, "TS-MB908": 210}, "unit": "l"}),
    ], hidden=["KX4471", "MB908"], kept=["fuel"]),
    Case("german_compounds", [
        entry("GET /api/gefahrgutbefoerderungsgenehmigungen?gueltigkeitszeitraum=2026", [{"id": 1, "kraftfahrzeughaftpflichtversicherung": "Alpina", "höchstzulässigesGesamtgewicht": 40000}]),
        entry("GET /api/lenkzeitueberschreitungen", [{"id": 1, "fahrer": "Kuno Ebersbach"}]),
    ], kept=["gefahrgutbefoerderungsgenehmigungen", "gueltigkeitszeitraum", "kraftfahrzeughaftpflichtversicherung", "höchstzulässigesGesamtgewicht", "lenkzeitueberschreitungen"]),
    Case("german_menu_repeats_the_routes", [
        entry("GET /api/navigation", [{"id": 1, "titel": "Frachtbriefe", "pfad": "/frachtbriefe"}, {"id": 2, "titel": "Mautabrechnung", "pfad": "/mautabrechnung"}]),
        entry("GET /api/frachtbriefe", [{"id": 1, "absender": "Holzner KG"}]),
        entry("GET /api/mautabrechnung", {"betrag": 90}),
    ], kept=["frachtbriefe", "mautabrechnung", "absender"]),
    Case("kanji_fields", [
        entry("GET /api/配送一覧", [{"伝票番号": "A-100", "届け先住所": "長野県松本市", "担当者名": "小鳥遊 健", "配達予定日": "2026-02-01", "運賃": 1200}]),
    ], kept=["配送一覧", "伝票番号", "届け先住所", "担当者名", "配達予定日", "運賃"]),
    Case("romaji_routes_and_fields", [
        entry("GET /api/seikyuushomeisai?torihikisakiCd=12", [{"id": 1, "shiharaiKigen": "2026-03-31", "zeikomikingaku": 11000, "tantoushaMei": "鷲尾 誠"}]),
    ], kept=["seikyuushomeisai", "torihikisakiCd", "shiharaiKigen", "zeikomikingaku", "tantoushaMei"]),
    Case("abbreviated_korean", [
        entry("GET /uss/umt/selectEntrprsMberList.do?sbscrbSttus=P", {"resultList": [{"entrprsmberId": "hanul01", "cmpnyNm": "한울물류", "applcntNm": "제갈민", "bizrno": "000-00-00000"}]}),
    ], kept=["selectEntrprsMberList", "sbscrbSttus", "entrprsmberId", "cmpnyNm", "applcntNm", "bizrno"]),
    Case("pascal_case_api", [
        entry("GET /Api/FreightOrders/GetOpenConsignments?DepotId=3", {"Items": [{"Id": 1, "BillOfLading": "BL-1", "GrossWeight": 20, "Consignee": "Marlowe Tiles", "Mileage": 120}], "TotalCount": 1}),
    ], kept=["FreightOrders", "GetOpenConsignments", "DepotId", "BillOfLading", "GrossWeight", "Consignee", "Mileage"]),
    Case("upper_snake_columns", [
        entry("GET /api/LIEFERUNGEN", [{"LIEF_NR": 1, "WARENEMPFAENGER": "Obermoser OHG", "VERSANDSTELLE": "1000", "BRUTTO_GEWICHT": 12.5}]),
    ], kept=["LIEFERUNGEN", "LIEF_NR", "WARENEMPFAENGER", "VERSANDSTELLE", "BRUTTO_GEWICHT"]),
    Case("dutch_column_metadata", [
        entry("GET /api/ritten/kolommen", [{"veld": "kenteken", "kop": "Kenteken"}, {"veld": "kilometerstand", "kop": "Kilometerstand"}, {"veld": "vertrektijd", "kop": "Vertrektijd"}]),
        entry("GET /api/ritten", [{"id": 1, "kenteken": "00-XX-00", "kilometerstand": 81200, "vertrektijd": "07:30"}]),
    ], kept=["ritten", "kenteken", "kilometerstand", "vertrektijd"]),
    Case("spanish_sort_parameter", [
        entry("GET /api/albaranes?ordenarPor=fechaEntrega", [{"id": 1, "fechaEntrega": "2026-01-04", "destinatario": "Ferretería Olmedo"}]),
        entry("GET /api/albaranes?ordenarPor=destinatario", [{"id": 1, "fechaEntrega": "2026-01-04", "destinatario": "Ferretería Olmedo"}]),
    ], kept=["albaranes", "ordenarPor", "fechaEntrega", "destinatario"]),
    Case("accounts_named_like_routes", [
        entry("GET /api/users", [{"id": 1, "login": "admin"}, {"id": 2, "login": "support"}, {"id": 3, "login": "warehouse"}]),
        entry("GET /api/admin/settings", {"locale": "en"}),
        entry("GET /api/support/tickets", [{"id": 1, "warehouseId": 4}]),
    ], kept=["/admin/settings", "/support/tickets", "warehouseId"]),
    Case("german_enum_values", [
        entry("GET /api/sendungen", rows("status", ["ABGEHOLT", "IN_ZUSTELLUNG", "ANNAHME_VERWEIGERT"], empfaenger="Traudl Moosleitner")),
        entry("GET /api/sendungen?status=ABGEHOLT", [{"id": 1, "status": "ABGEHOLT", "empfaenger": "Traudl Moosleitner"}]),
    ], kept=["ABGEHOLT", "IN_ZUSTELLUNG", "ANNAHME_VERWEIGERT"]),
    Case("french_error_codes", [
        entry("POST /api/livraisons", {"code": "CRENEAU_INDISPONIBLE", "message": "Créneau indisponible"}, body={"creneau": 4}, status=409),
        entry("POST /api/enlevements", {"code": "POIDS_DEPASSE", "message": "Le poids dépasse la limite"}, body={"poids": 9000}, status=422),
    ], kept=["CRENEAU_INDISPONIBLE", "POIDS_DEPASSE", "livraisons", "enlevements"]),
    Case("chinese_fields_with_titles", [
        entry("GET /api/yundan/liebiao", {"title": "运单列表", "rows": [{"运单号": "YD001", "收货人": "欧阳澄", "发货仓库": "苏州一仓", "运费": 30}]}),
    ], kept=["yundan", "liebiao", "运单号", "收货人", "发货仓库", "运费"]),
    Case("route_in_the_script_is_also_a_group", [
        entry("GET /static/app.js", 'const load=()=>fetch("/api/werkstatt/termine").then(r=>r.json()).then(d=>d.map(t=>t.hebebuehne));', media="application/javascript"),
        entry("GET /api/gruppen", [{"id": 1, "name": "Werkstatt"}]),
        entry("GET /api/werkstatt/termine", [{"id": 1, "hebebuehne": 2}]),
    ], kept=["/werkstatt/termine", "hebebuehne"]),
    Case("names_with_digits", [
        entry("GET /api/v2/oauth2/clients", [{"id": 1, "addressLine2": "Dock 4", "sha256": "x", "co2Emissions": 4, "iso3166Code": "AT", "last30Days": 9}]),
    ], kept=["oauth2", "addressLine2", "sha256", "co2Emissions", "iso3166Code", "last30Days"]),
    Case("surnames_that_are_api_words", [
        entry("GET /api/drivers", [{"id": 1, "name": "Odile Street"}, {"id": 2, "name": "Conrad Post"}]),
        entry("GET /api/addresses", [{"id": 1, "street": "Quay 9", "postCode": "4020"}]),
    ], kept=["street", "postCode", "addresses"]),
]
