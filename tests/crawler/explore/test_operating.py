"""Forms that resist being filled in, in one crawl of real Chromium."""

import json
import re

from har_to_tools.har.typed_values import MARKER, is_typed
from tests.support.servers import Office, crawl_office, held

# No <form>, no ARIA on the select, no English, and a button that is disabled until something changes.
EDITOR = """
<div><header><button id=save disabled onclick="send()">Speichern</button></header><div oninput="save.disabled = false">
  <p><input id=title value=Nordlicht></p><p><input id=kept value="0 3 * * *"></p>
  <p><input id=low type=number></p><p><input id=high type=number></p>
  <p><input id=day placeholder=TT.MM.JJJJ></p><p><input id=first></p><p><input id=second></p>
  <p><input id=digits><span id=complaint style="color: #d00"></span></p>
  <p><input id=colour readonly style="cursor: pointer" onclick="palette.hidden = false"></p>
  <p class=tag-box><input onkeydown="if (event.key == 'Enter') { tags.push(this.value); this.value = '' }"></p>
  <div><p><input id=wait type=number><select><option>Tage</select></p><span id=limit style="color: #d00"></span></div>
  <p><input id=mirror class=skip></p>
  <details ontoggle="this.append(Object.assign(document.createElement('textarea'), {id: 'note'}))"><summary>Mehr</summary></details>
  <p><a role=button onclick="this.after(Object.assign(document.createElement('input'), {id: 'row'}))">+</a></p>
  <p><input id=active type=checkbox></p><p><label><input id=terms type=checkbox>Terms of use</label></p>
</div></div>
<ul id=palette hidden><li class=item onclick="pick(this)">rot</li><li class=item onclick="pick(this)">blau</li></ul>
<script>
const tags = [], pick = (item) => { colour.value = item.textContent; palette.hidden = true; };
wait.oninput = () => limit.textContent = wait.value > 30 ? 'Höchstens 30 Tage' : '';
function send() {
  complaint.textContent = /^\\d{4}$/.test(digits.value) ? '' : 'Genau 4 Ziffern';
  digits.oninput = () => /^\\d{4}$/.test(digits.value) && (complaint.textContent = '');
  const values = [...document.querySelectorAll('input[id], textarea')].map((f) => [f.id, f.type == 'checkbox' ? f.checked : f.value]);
  if (!complaint.textContent) fetch('/api/lamps', {method: 'POST', body: JSON.stringify({...Object.fromEntries(values), tags})});
}
</script>"""

WIZARD = """
<form onsubmit="event.preventDefault(); next(this)"><div id=step><input name=one required></div><button>Next</button></form>
<script>
const entered = {}, names = ['two', 'three'];
function next(form) {
  Object.assign(entered, Object.fromEntries(new FormData(form)));
  if (names.length) step.innerHTML = `<input name=${names.shift()} required>`;
  else fetch('/api/trips', {method: 'POST', body: JSON.stringify(entered)});
}
</script>"""

# A search form that encloses its results, whose fields save by GET.
RESULTS = """
<form onsubmit="event.preventDefault(); fetch('/api/tickets?q=' + q.value)"><input id=q><button>Search</button><table><tr>
  <td><input readonly style="cursor: pointer" onclick="fetch('/api/tickets/5/labels/3')">
  <td class=tags><input onkeydown="event.key == 'Enter' && fetch('/api/tickets/5/tag/' + this.value)">
  <td><input oninput="setTimeout(() => fetch('/api/tickets/5/priority/high'), 2000)">
</table></form>"""


async def test_forms_are_sent_whole(tmp_path):
    menu = "<nav><a href=/trips>Trips</a> <a href=/tickets>Tickets</a></nav>"
    office = Office({"/": EDITOR + menu, "/trips": f"{WIZARD}<a href=/>Home</a>", "/tickets": RESULTS})
    await crawl_office(office, tmp_path, exclude_elements=[".skip"])

    lamp = json.loads(held(tmp_path)["POST /api/lamps"])
    texts = [lamp[name] for name in ("title", "first", "second", "note", "row")] + lamp["tags"]
    assert len({MARKER.search(text)[0] for text in texts}) == 6
    assert int(lamp["low"]) < int(lamp["high"]) and is_typed(lamp["low"], is_held=True)
    assert re.fullmatch(r"\d\d\.\d\d\.\d{4}", lamp["day"])
    assert (lamp["kept"], lamp["colour"], lamp["active"]) == ("0 3 * * *", "rot", True)
    assert lamp["wait"] == "30"  # the message is below both the number and its unit
    assert (lamp["mirror"], lamp["terms"]) == ("", False)

    trip = json.loads(held(tmp_path)["POST /api/trips"])
    assert [name for name, value in trip.items() if MARKER.search(value)] == ["one", "two", "three"]

    assert {request.partition("?")[0] for request in office.arrived if "/api/" in request} == {"GET /api/tickets"}
    assert "GET /api/tickets/5/labels/3" in held(tmp_path)
