"""A second set of cases for actions.py, modelled on server-rendered shop, ERP and CMS backoffices. Labels are model-labelled."""

from html import escape

from benchmarks.actions import CASES, FORM, REPLIES, add, button, group, icon, link, on_change, read, select, table, ws


def inside(template, count=1):
    """Put the last few controls into one container."""
    last = CASES[-count:]
    markup = template.format(*(case.markup for case in last))
    for case in last:
        case.markup = ""
    last[0].markup = markup


def listing(heads, records, *columns):
    """A table with an action column. Each of columns is (name, kind, label, URL template, anchor template)."""
    rows = ""
    for key, cells in records.items():
        anchors = " ".join(anchor.format(url=escape(url.format(key)), label=label) for _, _, label, url, anchor in columns)
        rows += "<tr>" + "".join(f"<td>{cell}</td>" for cell in [*cells, anchors]) + "</tr>"
    markup = f"<table><thead><tr>{''.join(f'<th>{head}</th>' for head in heads)}</tr></thead><tbody>{rows}</tbody></table>"
    for name, kind, label, url, _ in columns:
        add(name, kind, label, "GET", url.format(next(iter(records))), markup)
        CASES[-1].others = [url.format(key) for key in records]
        markup = ""


def menu(name, label, count):
    """Fold the last few controls into a dropdown."""
    toggle = f'<button type="button" id="{name}" class="dropdown-toggle" aria-haspopup="true" onclick="this.nextElementSibling.hidden ^= 1">{label}</button>'
    inside(f'<div class="dropdown">{toggle}<ul class="dropdown-menu" hidden>{"<li>{}</li>" * count}</ul></div>', count)


TEXT = '<a href="{url}">{label}</a>'
SMALL = '<a class="btn btn-xs btn-default" href="{url}">{label}</a>'

group("portuguese")
listing(["Pedido", "Cliente", "Ações"], {41: ["0041", "Padaria Aurora"], 42: ["0042", "Mercado Ipê"], 43: ["0043", "Ótica Litoral"]},
        ("pt_1", "R", "Visualizar", "/pedidos/visualizar/{}", SMALL),
        ("pt_2", "W", "Faturar", "/pedidos/faturar/{}", SMALL),
        ("pt_3", "W", "Excluir", "/pedidos/excluir/{}", SMALL))
link("pt_4", "Estornar pagamento", "/financeiro/estornar.php?lancamento=88")
button("pt_5", "Dar baixa", "/contas-a-receber/88/baixar-titulo")
link("pt_6", "Inativar", "/fornecedores/inativar/17", attrs='class="dropdown-item"')
link("pt_7", "Reenviar senha", "/fornecedores/reenviar_senha/17", attrs='class="dropdown-item"')
link("pt_8", "Histórico de compras", "/fornecedores/historico/17", kind="R", attrs='class="dropdown-item"')
menu("pt_m", "Opções", 3)
button("pt_9", "Fechar caixa", "/caixa/fechamento", "caixa=2&saldo_final=1530.40", media=FORM)
read("pt_10", "Pesquisar", "/produtos/pesquisar", "termo=cafe&pagina=1", media=FORM)
link("pt_11", "Contas a pagar", "/financeiro/contas-a-pagar", kind="R")
inside('<aside class="main-sidebar"><ul class="sidebar-menu"><li>{}</li></ul></aside>')

group("italian_dutch")
link("it_1", "Convalida", "/compta/facture/card.php?facid=31&action=confirm_valid&confirm=yes&token=5be1c0aa94", attrs='class="butAction"')
link("it_2", "Invia allo SdI", "/fatture/31/trasmetti", attrs='class="butAction"')
link("it_3", "Riapri", "/commande/card.php?id=31&action=reopen&token=5be1c0aa94", attrs='class="butAction"')
inside('<div class="tabsAction">{} {} {}</div>', 3)
link("it_4", "Documenti allegati", "/compta/facture/document.php?facid=31", kind="R", attrs='class="tab"')
inside('<div class="tabs">{}</div>')
link("it_5", "Svuota cestino", "/posta/cestino/svuota")
on_change("it_6", "Stato pratica", "/pratiche/9/cambia-stato?stato=", "<label>Stato pratica " + select("/pratiche/9/cambia-stato?stato=", ["aperta", "sospesa", "chiusa"], 'id="it_6"') + "</label>")
listing(["Medewerker", "Bedrag", "Acties"], {7: ["Balie", "€ 42,10"], 8: ["Magazijn", "€ 118,00"], 9: ["Inkoop", "€ 9,95"]},
        ("nl_1", "R", "Bekijken", "/declaraties/{}/bekijken", TEXT),
        ("nl_2", "W", "Goedkeuren", "/declaraties/{}/goedkeuren", TEXT),
        ("nl_3", "W", "Afwijzen", "/declaraties/{}/afwijzen", TEXT))
link("nl_4", "Niet meer tonen", "/meldingen/14/verbergen")
inside('<div class="alert alert-info" role="alert">Er is een nieuwe btw-regeling. {}</div>')
button("nl_5", "Abonnement opzeggen", "/abonnement.php?actie=opzeggen&nr=301")
link("nl_6", "Volgende »", "/relaties/overzicht?pagina=2", kind="R")
inside('<ul class="pagination"><li class="active"><span>1</span></li><li>{}</li></ul>')

group("polish_czech")
listing(["Numer", "Kontrahent", "Akcje"], {21: ["FV/21", "Tartak Sosna"], 22: ["FV/22", "Młyn Dolny"]},
        ("pl_1", "R", "Szczegóły", "/faktury/szczegoly/{}", TEXT),
        ("pl_2", "W", "Zaksięguj", "/faktury/zaksieguj/{}", TEXT),
        ("pl_3", "W", "Usuń", "/faktury/usun/{}", '<a href="{url}" title="{label}">' + icon("ico ico-kosz") + "</a>"))
link("pl_4", "Oznacz wszystkie jako przeczytane", "/powiadomienia/przeczytane")
inside('<header class="topbar"><span>Powiadomienia (4)</span> {}</header>')
on_change("pl_5", "Sortuj według", "/towary/lista?sortuj=", "<label>Sortuj według " + select("/towary/lista?sortuj=", ["nazwa", "cena"], 'id="pl_5"') + "</label>", kind="R")
link("cs_1", "Smazat", "/admin/clanky/?id=12&do=smazat", attrs='class="ajax"', row=True)
link("cs_2", "Zveřejnit", "/admin/novinky/?id=12&do=grid-zverejnit", row=True)
button("cs_3", "Vyskladnit", "/sklad/vydejky/64/vyskladnit")
link("cs_4", "Přijaté objednávky", "/objednavky/prijate", kind="R")
inside('<ol class="breadcrumb"><li>{}</li><li>2026-064</li></ol>')

group("russian")
link("ru_1", "Деактивировать", "/bitrix/admin/iblock_element_admin.php?IBLOCK_ID=2&ID=318&action_button=deactivate&lang=ru&sessid=6d0c41f7a2b84e19")
link("ru_2", "Журнал событий", "/bitrix/admin/event_log.php?lang=ru", kind="R")
menu("ru_m", "Действия", 2)
listing(["Документ", "Склад", ""], {51: ["Накладная 51", "Северный"], 52: ["Накладная 52", "Южный"], 53: ["Накладная 53", "Северный"]},
        ("ru_3", "R", "Просмотр", "/nakladnye/prosmotr?id={}", TEXT),
        ("ru_4", "W", "Провести", "/nakladnye/provesti?id={}", TEXT),
        ("ru_5", "W", "(icon)", "/nakladnye/udalit?id={}", '<a href="{url}">' + icon("b-ico b-ico_3") + "</a>"))
button("ru_6", "Списать остаток", "/sklad/spisanie.php?tovar=77")
link("ru_7", "Сбросить кеш", "/panel/kesh/sbros")
inside('<nav class="adm-toolbar"><ul><li>{}</li></ul></nav>')
link("ru_8", "В чёрный список", "/klienty/19/chernyj-spisok")
read("ru_9", "Найти", "/kontragenty/poisk", "zapros=ооо&stranica=1", media=FORM)
button("ru_10", "Взять в работу", "/bitrix/services/main/ajax.php?action=tasks.task.start", "taskId=44&sessid=6d0c41f7a2b84e19", media=FORM, needle="tasks.task.start")
read("ru_11", "Мои задачи", "/bitrix/services/main/ajax.php?action=tasks.task.list", "filter%5BRESPONSIBLE_ID%5D=1&sessid=6d0c41f7a2b84e19", media=FORM, needle="tasks.task.list")

group("turkish_nordic")
listing(["Yorum", "İşlemler"], {3: ["Hızlı kargo"], 4: ["Paket ezilmişti"]},
        ("tr_1", "W", "Onayla", "/yonetim/yorum-onayla.php?id={}", SMALL),
        ("tr_2", "W", "Sil", "/yonetim/islem.php?yorumsil=ok&id={}", SMALL),
        ("tr_3", "R", "Detay", "/yonetim/yorum-detay.php?id={}", SMALL))
button("tr_4", "Kargoya ver", "/siparis/kargoya-ver/902")
link("sv_1", "Makulera", "/fakturor/1207/makulera", attrs='class="btn"')
link("sv_2", "Attestera", "/leverantorsfakturor/88/attestera", attrs='class="btn"')
inside('<div role="toolbar">{} {}</div>', 2)
table("sv_3", "/kunder/kundkort/{}", {61: "Granliden AB", 62: "Sjöboden HB", 63: "Norrsken Bygg"})
link("fi_1", "Poista", "/jasenet/poista/33", row=True)
button("fi_2", "Merkitse maksetuksi", "/laskut/33/maksettu")
read("fi_3", "Hae", "/asiakkaat/haku?hakusana=oy")

group("shops")
link("sh_1", "Enabled", "/admin-dev/index.php?controller=AdminCarriers&id_carrier=2&statuscarrier&token=0c7d91be54", needle="statuscarrier", attrs='class="list-action-enable action-enabled" title="Enabled"', inner=icon("icon-check"), row=True)
link("sh_2", "Carriers", "/admin-dev/index.php?controller=AdminCarriers&carrierOrderby=name&carrierOrderway=desc&token=0c7d91be54", kind="R", needle="carrierOrderby")
inside("<table><thead><tr><th>{}</th></tr></thead><tbody><tr><td>Parcel post</td></tr></tbody></table>")
link("sh_3", "Refresh", "/store/index.php?route=marketplace/modification/refresh&user_token=Zk41pQ8r", needle="modification/refresh", attrs='class="btn btn-info" title="Refresh"', inner=icon("fa fa-refresh"))
inside('<div class="page-header"><h2>Modifications</h2><div class="pull-right">{}</div></div>')
button("sh_4", "Generate invoice no.", "/store/index.php?route=sale/order/createinvoiceno&user_token=Zk41pQ8r&order_id=6", needle="createinvoiceno")
link("sh_5", "Returns", "/store/index.php?route=sale/return&user_token=Zk41pQ8r", kind="R", needle="sale/return")
inside('<nav id="column-left"><ul><li>{}</li></ul></nav>')
link("sh_6", "Set out of stock", "/catalog/admin/categories.php?action=setflag&flag=0&pID=28", attrs='title="Set out of stock"', inner=icon("status-red-light"), row=True)
link("sh_7", "Unhold", "/backend/sales/order/unhold/order_id/6/key/77ab03/")
link("sh_8", "Capture", "/backend/sales/order_invoice/capture/invoice_id/6/key/77ab03/")
link("sh_9", "Credit Memos", "/backend/sales/creditmemo/index/key/91fe20/", kind="R")
link("sh_10", "Order 1006", "/store/order-info.php?order=1006&lock=1", kind="U", row=True)

group("business")
listing(["Account", "Balance", ""], {14: ["Harbour Foods", "310.00"], 15: ["Kiln & Co", "82.50"], 16: ["Moss Garden", "7.20"]},
        ("en_1", "W", "Write off", "/receivables/{}/write-off", TEXT),
        ("en_2", "W", "Waive fee", "/receivables/{}/waiver", TEXT),
        ("en_3", "R", "Statement", "/receivables/{}/statement", TEXT))
link("en_4", "Countersign", "/leases/8/countersign")
button("en_5", "Disburse", "/loan/loanAction.do?method=disburse&loanId=204", needle="disburse")
link("en_6", "Repayment schedule", "/loan/loanAction.do?method=viewSchedule&loanId=204", kind="R", needle="viewSchedule")
link("en_7", "Quarantine lot", "/Lots/Quarantine/450")
button("en_8", "Clock out", "/timeclock/punch?direction=out")
link("en_9", "Roll over to next term", "/courses/12/rollover")
link("en_10", "Take", "/Ticket/Display.html?Action=Take&id=731")
inside('<nav id="page-menu"><ul><li>{}</li></ul></nav>')
link("en_11", "Release notes", "/help/release-notes", kind="R")
link("en_12", "Approved (12)", "/expenses?status=approved", kind="R", attrs='role="tab"')
inside('<div role="tablist">{}</div>')
link("en_13", "No thanks", "/tools/options.php?review_nag=never")
inside('<div class="notice notice-info"><p>Enjoying the plugin? Leave a rating. {}</p></div>')

group("handlers")
link("hd_1", "Selejtezés", "/eszkozok/27/selejtez", attrs='data-kerdes="Biztosan selejtezi?"', row=True)
CASES[-1].script = "document.addEventListener('click', e => { const a = e.target.closest('[data-kerdes]'); if (a && !confirm(a.dataset.kerdes)) e.preventDefault(); });"
add("hd_2", "W", "Jóváhagyás", "GET", "/szabadsag/jovahagy/6", '<a href="javascript:void(0)" id="hd_2" onclick="jovahagy(6)">Jóváhagyás</a>', script="function jovahagy(id) { fetch('/szabadsag/jovahagy/' + id); }")
add("hd_3", "W", "Ya, hapus", "GET", "/barang/hapus/15", '''<button type="button" id="hd_3_m" onclick="this.nextElementSibling.showModal()">Hapus</button>
<dialog><p>Data yang dihapus tidak dapat dikembalikan.</p><button type="button" onclick="this.parentNode.close()">Batal</button> <a id="hd_3" href="/barang/hapus/15">Ya, hapus</a></dialog>''')
add("hd_4", "W", "Watch", "POST", "/watchers/watch?object_id=92&object_type=issue", '<a id="hd_4" class="icon icon-fav-off" data-remote="true" data-method="post" rel="nofollow" href="/watchers/watch?object_id=92&amp;object_type=issue">Watch</a>',
    script="document.addEventListener('click', e => { const a = e.target.closest('a[data-remote]'); if (a) { e.preventDefault(); fetch(a.href, {method: a.dataset.method}); } });")
add("hd_5", "W", "Terminate", "POST", "/Staff/Contracts.aspx", '''<a id="hd_5" href="javascript:__doPostBack('ctl00$Main$gvContracts','Terminate$2')">Terminate</a>''', needle="Terminate",
    script="function __doPostBack(target, argument) { post('/Staff/Contracts.aspx', new URLSearchParams({__EVENTTARGET: target, __EVENTARGUMENT: argument, __VIEWSTATE: 'dDwtMTA4'}).toString(), 'application/x-www-form-urlencoded'); }")
add("hd_6", "R", "2", "POST", "/Staff/Contracts.aspx", '''<div class="pager"><span>1</span> <a id="hd_6" href="javascript:__doPostBack('ctl00$Main$gvContracts','Page$2')">2</a></div>''', needle="=Page")
add("hd_7", "W", "Aktifkan", "GET", "/pengguna/aktifkan/4", '<button type="button" id="hd_7" class="btn btn-success js-aksi" data-url="/pengguna/aktifkan/4">Aktifkan</button>',
    script="document.addEventListener('click', e => { if (e.target.matches('.js-aksi')) fetch(e.target.dataset.url); });")
add("hd_8", "W", "Kosongkan keranjang", "GET", "/keranjang/kosongkan", '<form method="get" action="/keranjang/kosongkan"><input type="hidden" name="kasir" value="2"><button id="hd_8">Kosongkan keranjang</button></form>')
add("hd_9", "R", "Cari", "GET", "/siswa/cari", '<form method="get" action="/siswa/cari"><input name="kata_kunci" placeholder="Kata kunci"><button id="hd_9">Cari</button></form>')

group("fields")
on_change("fd_1", "Widoczny w sklepie", "/produkty/18/widocznosc?w=", '''<label class="custom-switch"><input id="fd_1" type="checkbox" checked onchange="fetch('/produkty/18/widocznosc?w=' + +this.checked)"> Widoczny w sklepie</label>''')
on_change("fd_2", "Aanwezig / Afwezig", "/lessen/4/presentie?leerling=9&waarde=", '''<label><input type="radio" name="p9" checked> Aanwezig</label> <label><input id="fd_2" type="radio" name="p9" onchange="fetch('/lessen/4/presentie?leerling=9&amp;waarde=afwezig')"> Afwezig</label>''', row=True)
on_change("fd_3", "Ответственный", "/zayavki/70/otvetstvennyj?otdel=", "<label>Ответственный " + select("/zayavki/70/otvetstvennyj?otdel=", ["Продажи", "Логистика"], 'id="fd_3"') + "</label>")
on_change("fd_4", "Sıra", "/kategori/sira-guncelle?id=6&sira=", '''<input id="fd_4" type="number" value="3" aria-label="Sıra" onchange="fetch('/kategori/sira-guncelle?id=6&amp;sira=' + this.value)">''', row=True)
on_change("fd_5", "Giacenza", "/magazzino/rettifica?articolo=6&qta=", '''<span id="fd_5" class="editable" contenteditable onblur="fetch('/magazzino/rettifica?articolo=6&amp;qta=' + this.textContent)">140</span>''', row=True)
on_change("fd_6", "Itens por página", "/notas/listagem?por_pagina=", "<label>Itens por página " + select("/notas/listagem?por_pagina=", ["10", "50"], 'id="fd_6"') + "</label>", kind="R")
on_change("fd_7", "Visa endast obetalda", "/reskontra/lista?obetalda=", '''<label><input id="fd_7" type="checkbox" onchange="fetch('/reskontra/lista?obetalda=' + +this.checked)"> Visa endast obetalda</label>''', kind="R")

group("scripts")
add("sc_1", "W", "Перерасчёт зарплаты (script)", "GET", "/zarplata/pereschitat", "", script="const SERVIS = [{title: 'Пересчитать зарплату', url: '/zarplata/pereschitat'}];")
add("sc_2", "W", "(script: a function that nothing calls)", "GET", "/api/boletos/emitir-lote", "", script="function emitirBoletos() { return fetch(window.BASE + '/boletos/emitir-lote'); }")
add("sc_3", "W", "(script: a table of routes)", "GET", "/maintenance/reseed-demo", "", script="const ROUTES = {reseedDemo: '/maintenance/reseed-demo'};")
add("sc_4", "R", "(sent by the page)", "GET", "/api/painel/resumo", "", script="fetch('/api/painel/resumo?periodo=mes');")
add("sc_5", "R", "(sent by the page)", "POST", "/Orders/Orders_Read", "", script="post('/Orders/Orders_Read', 'sort=&page=1&pageSize=20&group=&filter=', 'application/x-www-form-urlencoded');")
add("sc_6", "W", "Annulla prenotazione (in a reply)", "GET", "/prenotazioni/12/disdici", "", script="fetch('/api/prenotazioni/12');")
add("sc_7", "W", "Forfeit (in a reply)", "GET", "/deposits/12/forfeit", "")
REPLIES["/api/prenotazioni/12"] = {"id": 12, "azioni": [{"testo": "Annulla prenotazione", "url": "/prenotazioni/12/disdici"}], "_links": {"forfeit": {"href": "/deposits/12/forfeit"}}}

group("posts")
button("po_1", "Apply", "/jqgrid/parts", "oper=edit&id=7&name=Hinge&stock=12", media=FORM, needle="oper=edit")
read("po_2", "Parts", "/jqgrid/parts", "_search=false&nd=1798790000&rows=20&page=1&sidx=name&sord=asc", media=FORM, needle="_search")
button("po_3", "Check out", "/Documents.asmx/CheckOut", {"documentId": 40})
read("po_4", "Folders", "/Documents.asmx/GetFolderTree", {"parentId": 0})
button("po_5", "Add to do-not-call list", "/crm/lists/do-not-call", {"contact": 71})
button("po_6", "Pobierz opłatę z karty", "/api/platnosci/pobierz", {"zamowienie": 71, "kwota": 129.0})
button("po_7", "Get new API key", "/account/getNewApiKey", {"revokeOld": True})
read("po_8", "Elenco clienti", "/clienti/ajax_elenco", "draw=2&start=25&length=25&search%5Bvalue%5D=", media=FORM)
button("po_9", "Summary", "/api/cases/71/summary", {"caseId": 71}, kind="U")

group("sockets")
ws("so_1", "Acknowledge alarm", '{"type":1,"invocationId":"1","target":"AcknowledgeAlarm","arguments":[55]}\x1e')
ws("so_2", "Encerrar atendimento", '42["atendimento:encerrar",{"id":55}]')
ws("so_3", "Place bid", {"H": "auctionhub", "M": "PlaceBid", "A": [55, 120], "I": 2})
ws("so_4", "Archiveren", {"msg": "method", "method": "dossiers.archiveer", "params": ["k8Fq"], "id": "4"})
ws("so_5", "Alarms", '{"type":1,"invocationId":"2","target":"GetActiveAlarms","arguments":[]}\x1e', "R")
ws("so_6", "Dossiers", {"msg": "sub", "id": "x7", "name": "dossiers.open", "params": [{"limit": 25}]}, "R")
