"""Nexacro calls. Its runtime is proprietary, so the app here is a stand-in that follows its documentation."""

import zlib

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools import Catalog, Client, InputError, Login, WriteRefusedError
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.model import Dataset, DatasetRow, Payload
from har_to_tools.har.request import Request
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.classify import classify
from tests.support.crawl_output import crawl_text
from tests.support.hars import entry, published_text
from tests.support.servers import crawl_office, recorded, serve
from tests.support.spec_sites import LOGIN, PASSWORD, Server, search

SESSION = "A1B2C3D4E5F60718293A4B5C"


def ssv(text):
    return text.replace("|", "\x1e").replace("^", "\x1f")


_NAMES = st.text("abc_가힣", min_size=1, max_size=4)
_TEXTS = st.text("a 1=:<>&\"'\\\n\r\t가똠처", max_size=6)
_TYPES = st.sampled_from(["STRING", "INT", "BIGDECIMAL", "DATE", "BLOB"])


@st.composite
def payloads(draw):
    form = draw(st.sampled_from(["ssv", "xml", "json"]))
    sets = []
    for name in draw(st.lists(_NAMES, max_size=2)):
        columns = draw(st.dictionaries(_NAMES, _TYPES, max_size=3))
        values = st.fixed_dictionaries(dict.fromkeys(columns, st.none() | _TEXTS))
        rows = st.builds(DatasetRow, values, st.sampled_from("NIUD")) | st.builds(
            DatasetRow, values, st.just("U"), values
        )
        constants = draw(st.dictionaries(st.just("fixed"), st.tuples(_TYPES, st.none() | _TEXTS)))
        sets.append(Dataset(name, columns, constants, draw(st.lists(rows, max_size=3))))
    charset = "utf-8" if form == "json" else draw(st.sampled_from(["utf-8", "euc-kr"]))
    return Payload(form, draw(st.dictionaries(_NAMES, st.tuples(_TYPES, _TEXTS), max_size=3)), sets, charset)


@given(payloads(), st.booleans())
def test_what_is_encoded_decodes_to_the_same(payload, is_packed):
    body = datasets.encode(payload)
    assert datasets.decode(b"\xff\xad" + zlib.compress(body) if is_packed else body) == payload


@given(payloads(), st.sampled_from(["/selectList.do", "/getUser", "/service"]))
def test_a_changed_row_never_passes_the_gate(payload, path):
    verdict = classify(
        Request("POST", f"https://hr.example{path}", {"content-type": "text/xml"}, datasets.encode(payload))
    )
    if any(row.state != "N" for dataset in payload.datasets for row in dataset.rows):
        assert verdict.effect == "write"


@pytest.mark.parametrize(
    ("path", "body", "effect"),
    [
        ("/emp/selectEmpList.do", "SSV:utf-8|Dataset:ds|_RowType_^NM|N^김||", "read"),
        ("/emp/saveEmp.do", "SSV:utf-8|Dataset:ds|_RowType_^NM|N^김||", "write"),
        ("/service.do", "SSV:utf-8|sqlId=emp.selectEmp|", "read"),
        ("/selectList.do", "SSV:utf-8|sqlId=emp.deleteEmp|", "write"),
        ("/service.do", "SSV:utf-8|svcId=HR1010|", "unknown"),
        ("/selectList.do", "SSV|Dataset:ds|_RowType_^NM|N^a||D^b|", "write"),
        ("/selectList.do", "SSV|Dataset:ds|_RowType_^NM|D^a||Dataset:ds|_RowType_^NM||", "write"),
    ],
)
def test_the_gate_reads_names_and_rows(path, body, effect):
    assert (
        classify(Request("POST", f"https://hr.example{path}", {"content-type": "text/xml"}, ssv(body))).effect == effect
    )


def test_columns_are_typed_and_money_keeps_its_digits():
    head = "SSV:euc-kr|Dataset:d|_RowType_^n:int(4)^pay:BigDecimal^day:DATE^at:DATETIME^nm|"
    body = ssv(head + "N^7^12345678901234567.89^20300131^20300131093000500^똠|N^^1.5^\x03^\x03^||")
    for saved in (body, body.encode("cp949"), body.encode("utf-8-sig")):  # recorders save it in any of these ways
        assert datasets.to_plain_values(datasets.decode(saved))["d"] == [
            {"n": 7, "pay": "12345678901234567.89", "day": "2030-01-31", "at": "2030-01-31T09:30:00.500", "nm": "똠"},
            {"n": None, "pay": 1.5, "day": None, "at": None, "nm": ""},
        ]


@pytest.mark.parametrize("form", ["ssv", "xml", "json"])
def test_cookies_and_passwords_in_a_body_are_masked_and_are_not_arguments(form, catalog_of, tmp_path):
    variables = {"JSESSIONID": ("STRING", SESSION), "lang": ("STRING", "ko-secret"), "page": ("INT", "2")}
    body = datasets.as_text(Payload(form, variables, [Dataset("ds", {"USER_PW": "STRING", "AGE": "INT"}, {}, [DatasetRow({"USER_PW": "plain"})])]))  # fmt: skip
    (masker := Masker()).mask_header("cookie", "lang=ko-secret")
    masked = masker.mask_body("text/xml", body)
    assert not any(secret in masked for secret in (SESSION, "ko-secret", "plain"))
    assert datasets.to_plain_values(datasets.decode(masked))["page"] == 2
    (operation,) = catalog_of(
        entry("POST /selectUser.do", body=body, sent_as="text/xml", headers={"Cookie": "lang=ko-secret"})
    ).operations
    fields = operation.body[datasets.MEDIA]["properties"]
    assert (set(fields), fields["ds"]["items"]["properties"]["AGE"]["type"][0]) == ({"page", "ds"}, "integer")
    assert SESSION not in published_text(tmp_path / "out")


RUNTIME = """window.nexacro = {_addService() {}};
const handlers = {};
function control(kind, name, text, handler) {
  const id = `mainframe.frame.form.${name}`;
  handlers[id] = handler;
  document.body.insertAdjacentHTML("beforeend", `<div id="${id}" class="${kind}" style="width:90px"><div id="${id}:icontext">${text}</div></div>`);
}
addEventListener("mouseup", event => event.isTrusted && handlers[event.target.id.split(":")[0]]?.(), true);
async function send(url, columns, row) {
  const records = ["SSV:utf-8", ...document.cookie.split("; "), "Dataset:ds", `_RowType_^${columns}`, row, "", ""];
  const response = await fetch(url, {method: "POST", headers: {"Content-Type": "text/xml"}, body: records.join("\\x1e").replaceAll("^", "\\x1f")});
  return /^SSV.*ErrorCode:int=0/is.test(await response.text());
}
onload = () => {
  if (!document.cookie) {
    document.body.innerHTML = "<input id=user><input id=pw type=password>";
    return control("Button", "btn_login", "로그인", async () => await send("/hr/login.do", "USER_ID^USER_PW", `N^${user.value}^${pw.value}`) && location.reload());
  }
  control("Button", "btn_search", "조회", () => send("/hr/selectEmpList.do", "NM:STRING(20)^SINCE:DATE", "N^^20300131"));
  control("Button", "btn_save", "저장", async () => await send("/hr/processEmp.do", "NO:INT^NM", "U^7^박") && send("/hr/afterwards.do", "NO", "N^1"));
  control("Tab", "tab.tabbutton_1", "부서", () => send("/hr/selectDeptList.do", "NO:INT", "N^1"));
};"""
FORM = """(function () { return function () {
  obj = new Dataset("ds_in", this); obj._setContents("<ColumnInfo><Column id=\\"YEAR\\" type=\\"INT\\" size=\\"4\\"/></ColumnInfo>");
  obj = new Dataset("ds_pay", this); obj._setContents("<ColumnInfo><Column id=\\"AMOUNT\\" type=\\"BIGDECIMAL\\"/></ColumnInfo>");
  this.fn_search = function () { var url = "svc::selectWageList.do"; this.gfn_transaction("search", url, "input=ds_in", "ds_pay=output", "dept=" + this.dept); };
  this.fn_save = function () { this.transaction("save", "svc::wageList.do", "input=ds_pay:U", "", "", "done", true, 2); };
}})();"""


def hr_app():
    def respond(text, **headers):
        return web.Response(
            body=ssv(f"SSV:euc-kr|{text}").encode("cp949"), headers={"Content-Type": "text/xml"} | headers
        )

    def sign_in(seen):
        if datasets.to_plain_values(datasets.decode(seen.body))["ds"] != [{"USER_ID": "ann", "USER_PW": PASSWORD}]:
            return respond("ErrorCode:int=-1|")
        return respond("ErrorCode:int=0|", **{"Set-Cookie": f"JSESSIONID={SESSION}; Path=/"})

    def employees(seen):
        if SESSION not in seen.headers.get("Cookie", "") or "없음".encode() in seen.body:
            return respond("ErrorCode:int=-20|ErrorMsg:string=사원이 없습니다|")
        return respond("ErrorCode:int=0|Dataset:out|_RowType_^NO:INT^NM:STRING^HIRED:DATE|N^7^홍길동^20200301||")

    routes = {
        "/": "<script src=nexacrolib/framework/Framework.js></script><script src=environment.xml.js></script>",
        "/nexacrolib/framework/Framework.js": RUNTIME,
        "/environment.xml.js": 'nexacro._addService("svc", "JSP", "/hr/"); nexacro._addService("Wage", "form", "./Wage/"); var first = "Wage::List.xfdl"',
        "/Wage/List.xfdl.js": FORM,
        "/hr/login.do": sign_in,
        "/hr/selectEmpList.do": employees,
    }
    return Server(routes, otherwise=lambda seen: respond("ErrorCode:int=0|") if seen.method == "POST" else None)


async def test_services_are_read_from_the_forms_and_called():
    async with serve((app := hr_app()).app) as url:
        catalog, findings = await search(url, specs=False)
        assert {operation.target: operation.effect for operation in catalog.operations} == {"POST /hr/wageList.do": "write", "POST /hr/selectWageList.do": "read"}  # fmt: skip
        async with Client(catalog) as client:
            assert (await client.call("select_hr_wage_list", {"dept": "인사", "input": [{"YEAR": 2030}]})).ok
    payload = datasets.decode(app.seen[-1].body)
    assert (payload.format, payload.datasets[0].columns, datasets.to_plain_values(payload)) == ("xml", {"YEAR": "INT"}, {"dept": "인사", "input": [{"YEAR": 2030}]})  # fmt: skip
    assert findings.notes == ["It is a Nexacro app."]


async def test_a_crawl_clicks_its_controls_holds_its_writes_and_gives_tools_that_work(tmp_path):
    await crawl_office(app := hr_app(), tmp_path, login=LOGIN, discover=True)
    assert set(app.posts) == {"/hr/login.do", "/hr/selectEmpList.do", "/hr/selectDeptList.do"}
    held = {exchange["request"]["url"].rpartition("/")[2] for exchange in recorded(tmp_path) if exchange.get("_held")}
    assert held == {"processEmp.do", "afterwards.do"}  # the second shows that the app understood the mock response
    assert not any(secret in crawl_text(tmp_path, PASSWORD) for secret in (SESSION, PASSWORD))
    catalog = Catalog.load(tmp_path)
    assert catalog.operation("select_hr_wage_list").evidence.sources == ["bundled"]
    async with serve((app := hr_app()).app) as url, Client(catalog, base_url=url, login=Login(**LOGIN)) as client:
        result = await client.call("select_hr_emp_list", {"ds": [{"NM": "홍", "SINCE": "2020-01-31"}]})
        assert result.data == {"ErrorCode": 0, "out": [{"NO": 7, "NM": "홍길동", "HIRED": "2020-03-01"}]}
        assert ssv("N^홍^20200131|").encode() in app.seen[-1].body
        assert (await client.call("select_hr_emp_list", {"ds": [{"NM": "없음"}]})).error == "사원이 없습니다"
        with pytest.raises(WriteRefusedError):
            await client.call("select_hr_emp_list", {"ds": [{"NM": "홍", "_RowType_": "D"}]})
        with pytest.raises(InputError, match="separator"):
            await client.call("select_hr_emp_list", {"ds": [{"NM": ssv("a|D^b")}]})


def test_another_apis_datasets_are_left_as_they_are():
    assert datasets.decode('{"version": "2", "Datasets": [{"id": 1, "name": "Sales"}]}') is None
