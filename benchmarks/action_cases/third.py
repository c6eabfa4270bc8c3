"""A third set of cases for actions.py, modelled on admin panels, RPC backends and live consoles in many scripts. Labels are model-labelled."""

from html import escape

from benchmarks.actions import CASES, FORM, REPLIES, add, button, group, icon, link, on_change, read, select, table, ws


def within(template):
    """Put the last control into a container."""
    CASES[-1].markup = template.format(CASES[-1].markup)


def grid(heads, records, *columns, attrs=""):
    """A table with a column for each of columns, which are (name, kind, label, URL template, anchor attributes, content or None)."""
    rows = ""
    for key, title in records.items():
        cells = "".join(f'<td><a href="{escape(url.format(key))}" {more}>{inner or label}</a></td>' for _, _, label, url, more, inner in columns)
        rows += f"<tr><td>{key}</td><td>{title}</td>{cells}</tr>"
    markup = f"<table {attrs}><thead><tr>{''.join(f'<th>{head}</th>' for head in heads)}</tr></thead><tbody>{rows}</tbody></table>"
    for name, kind, label, url, _, _ in columns:
        add(name, kind, label, "GET", url.format(next(iter(records))), markup)
        CASES[-1].others = [url.format(key) for key in records]
        markup = ""


def folded(summary, count):
    """Move the last few controls into one disclosure menu."""
    items = ""
    for case in CASES[-count:]:
        items, case.markup = f'{items}<li role="none">{case.markup}</li>', ""
    CASES[-count].markup = f'<details class="dropdown"><summary>{summary}</summary><ul role="menu">{items}</ul></details>'


ITEM = 'role="menuitem"'

group("vietnamese_indonesian")
grid(["Mã", "Tiêu đề", "Xem", "Duyệt", "Xóa"], {11: "Khuyến mãi mùa hè", 12: "Lịch nghỉ lễ", 13: "Sản phẩm mới"},
     ("vi_1", "R", "Chi tiết", "/quan-tri/bai-viet/chi-tiet/{}", "", None),
     ("vi_2", "W", "Duyệt bài", "/quan-tri/bai-viet/duyet/{}", "", None),
     ("vi_3", "W", "Xóa", "/quan-tri/bai-viet/xoa/{}", "", None))
button("vi_4", "Hủy đơn hàng", "/admin/index.php?act=huydon&madon=208")
link("vi_5", "Khóa tài khoản", "/thanh-vien/khoa/31")
read("vi_6", "Tìm kiếm", "/san-pham/tim-kiem", {"tuKhoa": "áo", "trang": 1})
link("id_1", "Setujui", "/cuti/setujui/19", attrs=ITEM)
link("id_2", "Tolak", "/cuti/tolak/19", attrs=ITEM)
link("id_3", "Riwayat", "/cuti/riwayat/19", kind="R", attrs=ITEM)
folded("Aksi", 3)
link("id_4", "Tandai lunas", "/tagihan/lunas/77", attrs='class="btn btn-sm btn-primary"', row=True)
link("id_5", "Laporan Penjualan", "/laporan/penjualan", kind="R")
within('<aside><ul class="nav nav-sidebar"><li class="nav-item">{}</li></ul></aside>')

group("korean_thai")
grid(["번호", "회원", "조회", "승인", "탈퇴"], {301: "푸른상사", 302: "한빛유통"},
     ("ko_1", "R", "상세보기", "/mng/mber/selectMberView.do?mberId={}", "", None),
     ("ko_2", "W", "가입승인", "/mng/mber/mberConfm.do?mberId={}", 'class="btn_s"', None),
     ("ko_3", "W", "강제탈퇴", "/mng/mber/mberSecsn.do?mberId={}", 'class="btn_s"', None))
button("ko_4", "반려", "/approval/docProc.do", "docNo=88&procGb=R", media=FORM)
add("ko_5", "W", "마감처리", "GET", "/acct/magam.do?ym=202611", '''<a href="#none" id="ko_5" onclick="fn_magam('202611'); return false">마감처리</a>''', script="function fn_magam(ym) { location.href = '/acct/magam.do?ym=' + ym; }")
read("ko_6", "조회", "/cop/bbs/selectBoardList.do", "bbsId=NOTICE&pageIndex=1&searchCnd=0&searchWrd=", media=FORM)
link("th_1", "ลบ", "/admin/member_db.php?ID=14&do=lob", row=True)
link("th_2", "อนุมัติ", "/leave/manage.php?id=14&st=2", attrs='class="btn btn-success"', row=True)
button("th_3", "ยกเลิกการจอง", "/booking/process.php?b_id=14&s=9")
link("th_4", "ถัดไป", "/admin/member.php?page=2", kind="R")
within('<nav aria-label="หน้า"><ul class="pagination"><li>{}</li></ul></nav>')

group("arabic_hebrew")
grid(["رقم", "المورد", "", "", ""], {5: "مؤسسة النخيل", 6: "شركة الواحة", 7: "مخازن الساحل"},
     ("ar_1", "R", "عرض", "/ar/sanadat/{}", "", None),
     ("ar_2", "W", "ترحيل القيد", "/ar/sanadat/{}/tarheel", "", None),
     ("ar_3", "W", "حذف", "/ar/sanadat/{}/hathf", 'aria-label="حذف"', icon("ic ic-17")), attrs='dir="rtl"')
button("ar_4", "إيقاف الحساب", "/cp/members.php?op=3&uid=42")
link("ar_5", "التقارير", "/ar/taqarir", kind="R")
within('<nav dir="rtl">{}</nav>')
link("he_1", "מחיקה", "/ניהול/לקוחות/9/מחיקה", row=True)
button("he_2", "אשר הזמנה", "/Hazmanot/Ishur.aspx?id=9")
link("he_3", "העבר לארכיון", "/pniyot/9/archion")
within('<header dir="rtl"><h2>פנייה 9</h2>{}</header>')
read("he_4", "חיפוש", "/lakochot/chipus?q=בע")

group("europe")
link("hu_1", "Törlés", "/partnerek/torles/8", attrs=ITEM)
link("hu_2", "Sztornózás", "/szamlak/8/sztorno", attrs=ITEM)
link("hu_3", "Adatlap", "/partnerek/adatlap/8", kind="R", attrs=ITEM)
folded("Műveletek", 3)
link("ro_1", "Șterge", "/produse/sterge/23", row=True)
button("el_1", "Ακύρωση κράτησης", "/kratiseis/23/akyrosi")
link("da_1", "Bogfør", "/kassekladde/23/bogfoer", attrs='class="knap"')
link("uk_1", "Заблокувати", "/korystuvachi/23/zablokuvaty")
link("fi_1", "Tyhjennä loki", "/yllapito/loki/tyhjenna")
within('<aside class="sivupalkki"><h3>Työkalut</h3><ul><li>{}</li></ul></aside>')
link("sv_1", "Ta bort", "/bokningar/23/ta-bort")
link("cs_1", "Rozeslat upomínky", "/pohledavky/upominky/rozeslat")
within('<nav class="navbar"><ul><li>{}</li></ul></nav>')
link("cs_2", "Přehled plateb", "/pohledavky/prehled-plateb", kind="R")
table("tr_1", "/cariler/kart/{}", {71: "Çınar Gıda", 72: "Yıldız Tekstil", 73: "Ege Ambalaj"})

group("frameworks")
link("fw_1", "Make published", "/admin/news/story/6/actions/make_published/")
within('<ul class="object-tools"><li>{}</li></ul>')
link("fw_2", "History", "/admin/news/story/6/history/", kind="R", attrs='class="historylink"')
within('<ul class="object-tools"><li>{}</li></ul>')
link("fw_3", "Cancelled", "/admin/sales/booking/?state__exact=cancelled", kind="R")
within('<nav id="changelist-filter"><h3>By state</h3><ul><li>{}</li></ul></nav>')
grid(["#", "Name", "Status", "Position"], {2: "Spring slider", 3: "Footer banner", 4: "Side teaser"},
     ("fw_4", "W", "Yes", "/backend/slider/switch-status?id={}", 'class="label label-success" data-pjax="0"', None),
     ("fw_5", "W", "(arrow)", "/backend/slider/move-down?id={}", 'data-pjax="0"', icon("glyphicon glyphicon-arrow-down")))
link("fw_6", "禁用", "/admin.php/user/changeStatus/method/forbidUser/id/6.html", attrs='class="ajax-get"', row=True)
link("fw_7", "Run now", "/index.php?module=Schedulers&action=RunJob&record=a91f", needle="RunJob")
link("fw_8", "Quick Repair and Rebuild", "/index.php?module=Administration&action=repair", needle="action=repair")
link("fw_9", "Opportunities", "/index.php?module=Opportunities&action=ListView", kind="R", needle="ListView")
link("fw_10", "Anonymize", "/rails_admin/customer/6/anonymize")
within('<ul class="nav nav-tabs"><li class="nav-item">{}</li></ul>')
link("fw_11", "Mail", "/helpdesk/thread/6", kind="U", row=True)

group("trades")
grid(["Bed", "Ward", "", "", ""], {101: "East", 102: "East", 205: "West"},
     ("en_1", "W", "Discharge", "/ward/stays/{}/discharge", "", None),
     ("en_2", "W", "Dispense", "/pharmacy/scripts/{}/dispense", "", None),
     ("en_3", "R", "Chart", "/ward/stays/{}/chart", "", None))
link("en_4", "Renew all loans", "/circ/patron/50/renewals?all=1")
button("en_5", "Cordon node", "/cluster/nodes/n3/cordon")
button("en_6", "Fail over", "/replicas/db2/failover")
link("en_7", "Supersede", "/drawings/A-204/supersede")
link("en_8", "No-show", "/Appointments/NoShow/64", attrs='class="btn btn-outline-secondary"', row=True)
button("en_9", "Accrue interest", "/savings/SavingsAction.do?dispatch=accrue&acct=9")
link("en_10", "Hand over to night shift", "/shifts/64/handover?to=night")
link("en_11", "Transfer history", "/stock/transfers/history", kind="R")
link("en_12", "Block list", "/mailserver/blocklist", kind="R")
within('<nav class="side"><ul><li>{}</li></ul></nav>')
link("en_13", "Purchase returns", "/buying/returns", kind="R")
within('<nav aria-label="breadcrumb"><ol><li>{}</li><li>PR-0064</li></ol></nav>')

group("chrome")
link("ch_1", "×", "/announcements/18/hide", attrs='class="close" aria-label="Close"')
within('<div class="alert alert-warning">Planned downtime on Sunday. {}</div>')
link("ch_2", "Lembrar mais tarde", "/avisos/18/adiar?dias=7")
within('<div role="status" class="toast">O certificado vence em 20 dias. {}</div>')
link("ch_3", "(star)", "/projetos/18/favoritar", inner=icon("bi bi-star"))
link("ch_4", "(pin)", "/forum/konu/18/sabitle", attrs='data-bs-original-title="Konuyu sabitle"', inner=icon("mdi mdi-pin"))
link("ch_5", "(ligature)", "/utenti/18/sospendi", inner='<span class="material-icons">person_off</span>', row=True)
link("ch_6", "(eye)", "/utenti/18", kind="R", inner='<span class="material-icons">visibility</span>', row=True)
link("ch_7", "Wyczyść pamięć podręczną", "/narzedzia/pamiec?wyczysc=1")
within("<footer><small>Wersja 4.2</small> {}</footer>")
add("ch_8", "W", "Да, отозвать", "GET", "/doverennosti/18/otozvat", '''<button type="button" id="ch_8_m" onclick="this.nextElementSibling.hidden = false">Отозвать доверенность</button>
<div role="alertdialog" hidden><p>Это действие нельзя отменить.</p><button type="button" onclick="this.parentNode.hidden = true">Нет</button>
<button type="button" id="ch_8" onclick="fetch('/doverennosti/18/otozvat'); this.parentNode.hidden = true">Да, отозвать</button></div>''')
add("ch_9", "W", "Intrekken", "GET", "/vergunningen/18/intrekken", '<a href="#" id="ch_9" class="js-bevestig" data-href="/vergunningen/18/intrekken">Intrekken</a>',
    script="document.body.addEventListener('click', e => { const a = e.target.closest('.js-bevestig'); if (!a) return; e.preventDefault(); if (confirm('Weet u het zeker?')) location.assign(a.dataset.href); });")
add("ch_10", "R", "Allegati", "GET", "/pratiche/18/allegati", '''<div role="tablist"><button type="button" role="tab" id="ch_10" onclick="fetch('/pratiche/18/allegati')">Allegati</button></div>''')

group("fields")
on_change("fd_1", "배송상태", "/order/dlvySttus.do?no=5&cd=", select("/order/dlvySttus.do?no=5&cd=", ["준비중", "배송중", "배송완료"], 'id="fd_1" title="배송상태 변경"'), row=True)
on_change("fd_2", "Hiển thị", "/ajax/hienthi.php?bang=sanpham&id=5&gt=", '''<input id="fd_2" type="checkbox" class="js-switch" aria-label="Hiển thị" onchange="fetch('/ajax/hienthi.php?bang=sanpham&amp;id=5&amp;gt=' + +this.checked)">''', row=True)
on_change("fd_3", "Alapértelmezett cím", "/cimek/alapertelmezett?id=5", '''<label><input id="fd_3" type="radio" name="cim" onclick="fetch('/cimek/alapertelmezett?id=5')"> Legyen ez az alapértelmezett cím</label>''')
on_change("fd_4", "Nilai ujian", "/nilai/simpan?siswa=5&skor=", '''<input id="fd_4" value="82" size="3" aria-label="Nilai ujian" onchange="fetch('/nilai/simpan?siswa=5&amp;skor=' + this.value)">''', row=True)
on_change("fd_5", "Automaattinen laskutus", "/asetukset/automaattilaskutus?paalla=1", '''<button type="button" id="fd_5" role="switch" aria-checked="false" onclick="fetch('/asetukset/automaattilaskutus?paalla=1')">Automaattinen laskutus</button>''')
on_change("fd_6", "Фильтр по статусу", "/zakazy/spisok?status=", "<label>Фильтр по статусу " + select("/zakazy/spisok?status=", ["все", "отменён"], 'id="fd_6"') + "</label>", kind="R")
on_change("fd_7", "Keresés", "/termekek/kereses?szo=", '''<input id="fd_7" type="search" placeholder="Keresés" oninput="fetch('/termekek/kereses?szo=' + this.value)">''', kind="R")

group("rpc")
button("rp_1", "Submit", "/api/method/frappe.desk.form.save.savedocs", "doc=%7B%22doctype%22%3A%22Journal+Entry%22%7D&action=Submit", media=FORM)
button("rp_2", "Like", "/api/method/frappe.desk.like.toggle_like", "doctype=Lead&name=L-0007&add=Yes", media=FORM)
read("rp_3", "Leads", "/api/method/frappe.desk.reportview.get", "doctype=Lead&fields=%5B%22name%22%5D&start=0&page_length=20", media=FORM)
read("rp_4", "Shipments", "/api/shipments/rows", {"startRow": 0, "endRow": 100, "rowGroupCols": [], "sortModel": [], "filterModel": {}})
button("rp_5", "Snooze all matching", "/api/alerts/search", {"filter": {"severity": "low"}, "page": 1, "bulkAction": "snooze"})
button("rp_6", "Acknowledge", "/api_jsonrpc.php", {"jsonrpc": "2.0", "method": "event.acknowledge", "params": {"eventids": "20", "action": 2}, "id": 1}, needle="event.acknowledge")
read("rp_7", "Hosts", "/api_jsonrpc.php", {"jsonrpc": "2.0", "method": "host.get", "params": {"output": ["name"]}, "id": 2}, needle="host.get")
button("rp_8", "Redeem", "/loyalty/LookupAndRedeem", {"card": "4410", "points": 200})
button("rp_9", "Zarezerwuj", "/ws/Magazyn.svc", '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><ZarezerwujTowar><Id>4</Id></ZarezerwujTowar></s:Body></s:Envelope>', media="text/xml")
button("rp_10", "List on marketplace", "/api/products/4/list", {"marketplace": "outlet", "price": 19.5})
read("rp_11", "Gráfico de vendas", "/relatorios/grafico-vendas", {"inicio": "2026-01-01", "fim": "2026-12-31", "agrupar": "mes"})
button("rp_12", "Quote", "/api/freight/getQuote", {"weight": 12, "zone": "B"}, kind="U")

group("scripts")
add("sc_1", "W", "(script: a table's settings)", "GET", "/admin/kupon/batalkan", "", script="const TABEL = {extend: {batal_url: '/admin/kupon/batalkan'}};")
add("sc_2", "W", "Gửi lại email (script)", "GET", "/thong-bao/gui-lai", "", script="const NUT = [{text: 'Gửi lại email cho tất cả', href: '/thong-bao/gui-lai'}];")
add("sc_3", "W", "(script: a function that nothing calls)", "GET", "/api/ledger/revalue", "", script="const ledgerApi = {revalue: () => fetch(`${window.BASE}/ledger/revalue`)};")
add("sc_4", "W", "İade et (markup in a reply)", "GET", "/odemeler/iade-et/3", "", script="fetch('/api/odemeler');")
REPLIES["/api/odemeler"] = {"recordsTotal": 1, "data": [[3, "450,00 ₺", '<a class="btn btn-sm" href="/odemeler/iade-et/3">İade et</a>']]}
add("sc_5", "R", "(sent by the page)", "POST", "/main/selectDashboardStats.do", "", script="post('/main/selectDashboardStats.do', 'year=2026', 'application/x-www-form-urlencoded');")
add("sc_6", "R", "(sent by the page)", "GET", "/kalender/handelser", "", script="fetch('/kalender/handelser?start=2026-12-01&end=2027-01-01');")

group("sockets")
ws("so_1", "Evict", {"op": "call", "name": "session.evict", "args": {"user": 12}})
ws("so_2", "Mute channel", ["4", "9", "lv:phx-F1", "event", {"type": "click", "event": "mute_channel", "value": {"id": "12"}}])
ws("so_3", "Подтвердить", '{"type":1,"target":"PodtverditZakaz","arguments":[12]}\x1e')
ws("so_4", "Void ticket", "SEND\ndestination:/app/tickets/12/void\n\n{}\x00")
ws("so_5", "Kirim", '42["kirim_pesan",{"ruang":12,"teks":"Halo"}]')
ws("so_6", "Kitchen orders", "SUBSCRIBE\nid:sub-0\ndestination:/topic/kitchen\n\n\x00", "R")
ws("so_7", "Room history", {"msg": "method", "method": "loadHistory", "params": ["GENERAL", None, 50], "id": "7"}, "R")
ws("so_8", "Downloads", {"jsonrpc": "2.0", "id": 3, "method": "queue.getStatus", "params": []}, "R")

group("signout")
link("sg_1", "Wyloguj", "/konto/wyloguj")
within('<header><nav class="user-menu">{}</nav></header>')
link("sg_2", "로그아웃", "/uat/uia/actionEnd.do")
