"""The site's data in the names of socket messages, when no response gives it away."""

import pytest

from har_to_tools import execute_async
from har_to_tools.errors import InputError
from har_to_tools.privacy.scrubbing import scrub_catalog
from har_to_tools.privacy.vocabulary import Vocabulary
from tests.har_to_tools.protocols.test_socket_messages import READ, calls, socket, socket_server
from tests.support.hars import entry, published_text


@pytest.mark.parametrize("name", ["kowalczyk", "blumex", "baker"])
async def test_a_name_with_data_is_neither_published_nor_called(catalog_of, tmp_path, name):
    messages = [{"action": f"subscribe:{name}"}, {"event": f"chat.{name}"}, {"type": f"users/{name}/get"}]
    async with socket_server(lambda _: []) as (url, arrived):
        catalog = catalog_of(
            socket(f"{url}/live", *((sign, message) for message in messages for sign in "><")),
            socket(f"{url}/socket.io/?EIO=4", f'> 42["join:{name}"]', f"> 40/{name},", f'> 42/{name},1["getOrders"]'),
        )
        assert len(catalog.operations) == 5
        for operation in catalog.operations:
            with pytest.raises(InputError, match="a part of its name"):
                await execute_async(catalog, operation.name, allow_writes=True)
    assert arrived == []
    assert name not in published_text(tmp_path / "out").lower()


def test_an_unknown_word_is_hidden_in_any_position(catalog_of, tmp_path):
    names = ("getBlumex", "blumex.orders.list", "login_with_blumex", "room_blumex")
    catalog_of(
        socket("/a", *((">", {"type": name, "token": "***1***"}) for name in names)),
        socket("/b", *READ, response_headers={"Sec-WebSocket-Protocol": "blumex.v1"}),
    )
    assert "blumex" not in published_text(tmp_path / "out").lower()


def test_ordinary_names_and_those_of_the_scripts_stay(catalog_of):
    names = {"orders/list", "vm.snapshot.list", "users/getOverview", "zigbee/devices/topology"}
    script = entry("GET /app.js", 'send({type: "zigbee/devices/topology"})', media="text/javascript")
    catalog = catalog_of(script, socket("/live", *((">", {"type": name}) for name in sorted(names))))
    assert set(calls(catalog)) == names
    assert scrub_catalog(catalog, Vocabulary()).catalog == catalog  # a later recording may have no scripts
