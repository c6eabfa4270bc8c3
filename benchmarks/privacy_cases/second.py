"""Recordings that hold private data, and the API's own names beside it. Model-labelled; every name is invented."""

from benchmarks.privacy_cases import Case
from tests.support.hars import entry

MULTIPART = (
    '--b\r\nContent-Disposition: form-data; name="term"\r\n\r\n2\r\n'
    '--b\r\nContent-Disposition: form-data; name="grade_wanjikuru"\r\n\r\nB\r\n'
    '--b\r\nContent-Disposition: form-data; name="scan"; filename="Achieng Odhiambwe.pdf"\r\n\r\n%PDF\r\n--b--\r\n'
)


def listing(field, *values):
    """Thirty rows that take the values in turn."""
    return [{"id": 100 + n, field: values[n % len(values)]} for n in range(30)]


CASES = [
    Case("initial_and_surname_in_path", [
        entry("GET /api/medicos", [{"id": 2, "nombre": "Jacinta", "apellidos": "Urruticoa Peñalver"}]),
        entry("GET /api/agenda/jurruticoa/citas", [{"id": 1, "hora": "09:00"}]),
    ], hidden=["urruticoa"], kept=["agenda", "citas"]),
    Case("practice_name_run_together", [
        entry("GET /api/cabinet", {"id": 1, "raisonSociale": "Clinique Val Séverac"}),
        entry("GET /cliniquevalseverac/api/ordonnances", [{"id": 1, "renouvelable": True}]),
    ], hidden=["valseverac"], kept=["ordonnances"]),
    Case("stroked_l_dropped_in_path", [
        entry("GET /api/lekarze", [{"id": 1, "nazwisko": "Białołęcka"}]),
        entry("GET /api/dyzury/bialolecka", [{"id": 1, "oddzial": 3}]),
    ], hidden=["bialolecka"], kept=["dyzury"]),
    Case("greek_surname_loses_its_accent", [
        entry("GET /api/teachers", [{"id": 1, "επώνυμο": "ΧΑΤΖΗΚΩΣΤΟΥΛΑΣ"}]),
        entry("GET /api/timetable/χατζηκωστούλας", {"periods": 18}),
    ], hidden=["χατζηκωστούλα", "χατζηκωστουλα"], kept=["timetable"]),
    Case("chinese_name_in_an_export_file", [
        entry("GET /api/patients", [{"id": 1, "姓名": "闻人瑾", "床号": 12}]),
        entry("GET /api/exports/闻人瑾出院小结.pdf", "%PDF-1.7", media="application/pdf"),
    ], hidden=["闻人瑾"], kept=["patients"]),
    Case("login_known_from_a_reply_header", [
        entry("GET /api/ping", {"ok": True}, response_headers={"X-Authenticated-User": "sbrannagh"}),
        entry("GET /api/preferences/sbrannagh", {"theme": "dark"}),
    ], hidden=["sbrannagh"], kept=["preferences"]),
    Case("login_known_from_a_search", [
        entry("GET /api/directory?username=afolarinde", {"count": 1}),
        entry("GET /api/attendance/afolarinde/summary", {"absences": 2}),
    ], hidden=["afolarinde"], kept=["attendance"]),
    Case("login_known_from_a_csv_export", [
        entry("GET /api/export/docenten.csv", "id;gebruikersnaam;vak\n1;wterhorst;wiskunde\n2;ezuiderbaan;biologie\n", media="text/csv"),
        entry("GET /api/rooster/ezuiderbaan", {"lesuren": 22}),
    ], hidden=["ezuiderbaan", "wterhorst"], kept=["rooster"]),
    Case("several_logins_in_one_segment", [
        entry("GET /api/nurses", [{"id": 1, "login": "ilmarinen"}, {"id": 2, "login": "koskenranta"}]),
        entry("GET /api/shifts/compare/ilmarinen,koskenranta", {"overlap": 3}),
    ], hidden=["ilmarinen", "koskenranta"], kept=["shifts"]),
    Case("calendar_feed_token", [
        entry("GET /api/calendar/feed/Hq-vTzLw_RmXbKcPyNsJdGfA/events", [{"id": 1, "room": "B2"}]),
    ], hidden=["vTzLw", "RmXbKcPyNsJdGfA"], kept=["calendar"]),
    Case("invitation_of_three_words", [
        entry("POST /api/invitations", {"id": 1, "inviteCode": "walrus-tulip-gravel"}, body={"classId": 4}),
        entry("GET /api/join/walrus-tulip-gravel", {"valid": True}),
    ], hidden=["walrus", "gravel"], kept=["invitations"]),
    Case("school_within_a_host_label", [
        entry("GET https://api-montalvane-prod.escola.example/v1/instituicao", {"id": 1, "nome": "Colégio Montalvane"}),
        entry("GET https://api-montalvane-prod.escola.example/v1/turmas", [{"id": 1, "vagas": 30}]),
    ], hidden=["montalvane"], kept=["turmas"]),
    Case("surname_comma_given_name_keys", [
        entry("GET /api/notenspiegel", {"klasse": "7b", "noten": {"Dünnebier, Annegret": [2, 1], "Özkaynak, Tuğrul": [1, 3]}}),
    ], hidden=["Dünnebier", "Özkaynak", "Annegret"], kept=["notenspiegel"]),
    Case("addresses_with_escaped_dots_as_keys", [
        entry("GET /api/consents", {"guardians": {"noor,elbasyouni@mail,example": {"signed": True}}}),
    ], hidden=["elbasyouni"], kept=["consents"]),
    Case("russian_surname_with_initials_as_key", [
        entry("GET /api/nagruzka", [{"неделя": 4, "Вертоградова Е.П.": 18, "Щеглятьев А.Н.": 21}]),
    ], hidden=["Вертоградова", "Щеглятьев"], kept=["nagruzka"]),
    Case("half_width_kana_value_full_width_key", [
        entry("GET /api/kanja", [{"id": 1, "カナ氏名": "ｸﾛﾔﾅｷﾞ ﾐｽｽﾞ"}]),
        entry("GET /api/yoyaku", {"date": "2026-02-03", "クロヤナギミスズ": {"slot": 3}}),
    ], hidden=["クロヤナギ"], kept=["yoyaku"]),
    Case("patient_numbers_as_keys", [
        entry("GET /api/beds", {"ward": "C", "occupancy": {"MRN00482271": {"bed": 4}}}),
    ], hidden=["00482271"], kept=["beds"]),
    Case("login_in_a_dotted_update_key", [
        entry("GET /api/tutors", [{"id": 1, "handle": "rvenkataraghav"}]),
        entry("PATCH /api/courses/12", {"ok": True}, body={"title": "Algebra", "access.rvenkataraghav.canGrade": True}),
    ], hidden=["venkataraghav"], kept=["courses"]),
    Case("pupil_in_a_multipart_field", [
        entry("GET /api/pupils", [{"id": 1, "surname": "Wanjikuru"}]),
        entry("POST /api/marks", {"ok": True}, body=MULTIPART, sent_as="multipart/form-data; boundary=b"),
    ], hidden=["wanjikuru", "Odhiambwe"], kept=["marks"]),
    Case("login_as_key_of_json_in_a_parameter", [
        entry("GET /api/doktorlar", [{"id": 1, "kullaniciAdi": "bgundogar"}]),
        entry("GET /api/randevular?filtre=%7B%22bgundogar%22%3Atrue%7D", [{"id": 1, "saat": "10:00"}]),
    ], hidden=["bgundogar"], kept=["randevular"]),
    Case("clinic_in_a_dispatch_action", [
        entry("GET /api/sites", [{"id": 1, "name": "Harrowmere Surgery"}]),
        entry("GET /ajax.php?action=export_harrowmere_recalls", {"rows": 4}),
        entry("GET /ajax.php?action=list_rooms", [{"id": 1, "floor": 2}]),
    ], hidden=["harrowmere"], kept=["sites"]),
    Case("tenant_in_a_soap_namespace", [
        entry("GET /api/mandant", {"id": 1, "kurzname": "lindwurmlabor"}),
        entry("POST /ws/befunde", "<Antwort><Anzahl>2</Anzahl></Antwort>", media="text/xml", sent_as="text/xml", headers={"SOAPAction": "urn:lindwurmlabor/HoleBefunde"},
              body='<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><lindwurmlabor:HoleBefunde xmlns:lindwurmlabor="urn:lindwurmlabor"><Tag>2026-02-02</Tag></lindwurmlabor:HoleBefunde></s:Body></s:Envelope>'),
    ], hidden=["lindwurmlabor"], kept=["befunde"]),
    Case("tenant_in_a_media_type", [
        entry("GET /api/organisation", {"id": 1, "slug": "ashgrovia"}),
        entry("POST /api/enrolments", {"id": 2}, body={"year": 2026}, sent_as="application/vnd.ashgrovia.v2+json", media="application/vnd.ashgrovia.v2+json"),
    ], hidden=["ashgrovia"], kept=["enrolments"]),
    Case("login_in_a_graphql_variable", [
        entry("GET /api/therapists", [{"id": 3, "login": "nkechinyere"}]),
        entry("POST /graphql", {"data": {"slots": [{"id": 1}]}}, body={"query": "query Slots($nkechinyereId: ID!) { slots(owner: $nkechinyereId) { id } }", "variables": {"nkechinyereId": "3"}}),
    ], hidden=["nkechinyere"], kept=["therapists"]),
    Case("full_names_as_roles", [
        entry("GET /api/plantoes", listing("role", "Iracema Valadão", "Teodoro Sampaio Lobo", "residente")),
    ], hidden=["Iracema", "Sampaio"], kept=["plantoes"]),
    Case("kind_with_a_korean_name", [
        entry("GET /api/doctors", [{"id": 1, "이름": "선우가람"}]),
        entry("GET /api/visits", listing("kind", "일반진료", "선우가람특진", "재진")),
    ], hidden=["선우가람"], kept=["visits"]),
    Case("error_code_with_a_school_slug", [
        entry("GET /api/ecoles", [{"id": 1, "nom": "Lycée Pontchâtel"}]),
        entry("POST /api/inscriptions", {"errorCode": "quota.pontchatel.atteint"}, body={"ecoleId": 1}, status=403),
    ], hidden=["pontchatel"], kept=["inscriptions"]),
    Case("one_time_code_within_an_error", [
        entry("POST /api/prescriptions/sign", {"error": "otp_730518_rejected"}, body={"otp": "730518"}, status=401),
    ], hidden=["730518"], kept=["prescriptions"]),
    Case("turkish_label_with_a_suffix", [
        entry("GET /api/hastalar", [{"id": 5, "ad": "Gülfidan", "soyad": "Akçakoyun"}]),
        entry("POST /api/sms", {"ok": True}, body={"hastaId": 5}, _trigger={"label": "Akçakoyun'a mesaj gönder", "page": "Hastalar"}),
    ], hidden=["Akçakoyun"], kept=["hastalar"]),
    Case("arabic_label_with_a_joined_preposition", [
        entry("GET /api/students", [{"id": 2, "الاسم": "ميسلون الحوراني"}]),
        entry("POST /api/notices", {"id": 1}, body={"studentId": 2}, _trigger={"label": "إرسال إشعار لميسلون", "page": "الطلاب"}),
    ], hidden=["ميسلون"], kept=["notices"]),
    Case("label_with_a_name_seen_nowhere_else", [
        entry("POST /api/referrals", {"id": 1}, body={"to": 44}, _trigger={"label": "Refer to Dr. Philippa Oyelaran-Whitcombe", "page": "Referrals"}),
    ], hidden=["Oyelaran", "Whitcombe", "Philippa"], kept=["referrals"]),
    Case("school_in_a_token_cookie_name", [
        entry("GET /api/truong", {"id": 1, "tenTruong": "Trường Lạc Hồng Phúc"}, response_headers={"Set-Cookie": "lachongphuc_token=u7Yt3Qe9Wm2Zx6Bn; Path=/"}),
        entry("GET /api/hocsinh", [{"id": 1}], headers={"Cookie": "lachongphuc_token=u7Yt3Qe9Wm2Zx6Bn"}),
    ], hidden=["lachongphuc", "u7Yt3Qe9Wm2Zx6Bn"], kept=["hocsinh"]),
    Case("dutch_compounds", [
        entry("GET /api/arbeidsongeschiktheidsverklaringen?zorgverzekeraarscode=12", [{"id": 1, "burgerservicenummer": "000000000", "huisartsenpraktijk": "De Wilgenhoek", "geneesmiddelenvoorschrift": None}]),
    ], kept=["arbeidsongeschiktheidsverklaringen", "zorgverzekeraarscode", "burgerservicenummer", "huisartsenpraktijk", "geneesmiddelenvoorschrift"]),
    Case("german_nouns_with_capitals", [
        entry("GET /api/Patienten/7/Stammdaten", {"Vorname": "Irmtraud", "Nachname": "Käsbohrer", "Geburtsdatum": "1950-01-01", "Krankenkasse": "BKK Talblick", "Pflegegrad": 2}),
    ], kept=["Patienten", "Stammdaten", "Vorname", "Nachname", "Geburtsdatum", "Krankenkasse", "Pflegegrad"]),
    Case("korean_upper_snake", [
        entry("POST /sch/atn/selectAtndncSttusList.do", {"list": [{"STDNT_NM": "황보람", "MBTLNUM": "010-0000-0000", "FRST_REGIST_PNTTM": "2026-01-01", "LAST_UPDUSR_ID": "hbr77"}]}, body={"srchBgngYmd": "20260101", "pageUnit": 10}),
    ], kept=["selectAtndncSttusList", "STDNT_NM", "MBTLNUM", "FRST_REGIST_PNTTM", "LAST_UPDUSR_ID", "srchBgngYmd"]),
    Case("hangul_fields", [
        entry("GET /api/진료기록", [{"환자명": "독고은", "진료과": "내과", "처방일": "2026-01-05", "주소": "대전", "연락처": "010-0000-0000"}]),
    ], kept=["진료기록", "환자명", "진료과", "처방일", "연락처"]),
    Case("japanese_grid_columns", [
        entry("GET /api/seiseki", {"columns": [{"key": "学籍番号", "label": "学籍番号"}, {"key": "出席日数", "label": "出席日数"}, {"key": "評定", "label": "評定"}], "rows": [{"学籍番号": "S01", "出席日数": 180, "評定": 4}]}),
    ], kept=["seiseki", "学籍番号", "出席日数", "評定"]),
    Case("pinyin_initials", [
        entry("GET /api/xsgl/xsjbxx/list?xnxq=2026-1", [{"id": 1, "xsxm": "司徒岚", "sfzjh": "000000", "bjmc": "三年二班", "jiatingzhuzhi": "杭州"}]),
    ], kept=["xsgl", "xsjbxx", "xnxq", "xsxm", "sfzjh", "bjmc", "jiatingzhuzhi"]),
    Case("portuguese_titles_repeat_routes", [
        entry("GET /api/mensalidades", {"titulo": "Mensalidades", "itens": [{"id": 1, "vencimento": "2026-02-10", "descricao": "Mensalidade de fevereiro, vencimento dia 10"}]}, _trigger={"label": "Mensalidades", "page": "Financeiro"}),
        entry("GET /api/financeiro/inadimplentes", {"titulo": "Inadimplentes", "total": 3}),
    ], kept=["mensalidades", "vencimento", "financeiro", "inadimplentes"]),
    Case("permissions_name_the_routes", [
        entry("GET /api/sesion", {"usuario": "lbarrenechea", "permisos": ["recetas.ver", "recetas.firmar", "quirofanos.reservar"]}),
        entry("POST /api/recetas/4/firmar", {"ok": True}, body={"copias": 1}),
        entry("GET /api/quirofanos", [{"id": 1, "planta": 2}]),
    ], kept=["recetas", "firmar", "quirofanos"]),
    Case("audit_log_names_the_fields", [
        entry("GET /api/historique", [{"id": 1, "champ": "medecinTraitant", "auteur": "Firmin Delacroze"}, {"id": 2, "champ": "mutuelle", "auteur": "Firmin Delacroze"}]),
        entry("GET /api/dossiers/3", {"id": 3, "medecinTraitant": 8, "mutuelle": "Prévoyance du Causse"}),
    ], kept=["medecinTraitant", "mutuelle", "dossiers"]),
    Case("shared_accounts_named_like_departments", [
        entry("GET /api/accounts", [{"id": 1, "username": "pharmacy"}, {"id": 2, "username": "reception"}, {"id": 3, "username": "test"}]),
        entry("GET /api/pharmacy/stock", [{"id": 1, "testResults": 2, "receptionDate": "2026-01-02"}]),
    ], kept=["/pharmacy/stock", "testResults", "receptionDate"]),
    Case("spanish_enum_with_a_lookup", [
        entry("GET /api/estados", [{"valor": "preinscrito", "etiqueta": "Preinscrito"}, {"valor": "matriculado", "etiqueta": "Matriculado"}, {"valor": "baja_temporal", "etiqueta": "Baja temporal"}]),
        entry("GET /api/alumnos", listing("status", "preinscrito", "matriculado", "baja_temporal")),
    ], kept=["preinscrito", "matriculado", "baja_temporal"]),
    Case("japanese_enum_values", [
        entry("GET /api/shinsatsu", listing("state", "受付済", "診察中", "会計待ち")),
    ], kept=["shinsatsu", "受付済", "診察中", "会計待ち"]),
    Case("pascal_case_error_codes", [
        entry("POST /api/appointments", {"code": "SlotAlreadyTaken", "message": "That slot is already taken by Edwina Thrale"}, body={"slot": 3}, status=409),
        entry("POST /api/abrechnungen", {"errorCode": "VERSICHERTENNUMMER_UNGUELTIG"}, body={"versichertennummer": "X000000000"}, status=400),
    ], kept=["SlotAlreadyTaken", "VERSICHERTENNUMMER_UNGUELTIG", "versichertennummer"]),
    Case("polish_consonant_runs", [
        entry("GET /api/ubezpieczeniazdrowotne/szczegoly?wspolczynnikRefundacji=1", {"przeciwwskazania": [], "dataSzczepienia": "2026-01-02", "pacjent": "Ludomir Chrząstek"}),
    ], kept=["ubezpieczeniazdrowotne", "szczegoly", "wspolczynnikRefundacji", "przeciwwskazania", "dataSzczepienia"]),
    Case("sparse_fields_and_includes", [
        entry("GET /api/elever?fields=personnummer,modersmal&include=vardnadshavare", [{"id": 1, "personnummer": "000000-0000", "modersmal": "svenska", "vardnadshavare": [{"id": 2, "namn": "Torun Ekelöw"}]}]),
    ], kept=["elever", "personnummer", "modersmal", "vardnadshavare"]),
    Case("scale_named_after_a_person_in_the_script", [
        entry("GET /static/ward.js", 'export const score=p=>http.get("/api/assessments/barthel").then(r=>r.nortonScore);', media="application/javascript"),
        entry("GET /api/scales", [{"id": 1, "name": "Barthel"}, {"id": 2, "name": "Norton"}]),
        entry("GET /api/assessments/barthel", {"nortonScore": 14}),
    ], kept=["/assessments/barthel", "nortonScore"]),
]
