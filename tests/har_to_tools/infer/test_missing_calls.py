import pytest

from tests.support.hars import entry


def call(method, code=None):
    response = {"error": {"code": code, "message": "Failed"}} if code else {"result": [{"id": 1}]}
    return entry("POST /rpc", response, body={"jsonrpc": "2.0", "id": 1, "method": method}, status=400 if code else 200)


def calls_in(catalog):
    return sorted(operation.binding.call for operation in catalog.operations)


@pytest.mark.parametrize("code", ["METHOD_NOT_FOUND", "NoSuchAction", -32601])
def test_a_call_that_the_server_does_not_have_is_left_out(catalog_of, code):
    catalog = catalog_of(call("orders.list"), call("coupons.list", code), call("users.get", "USER_NOT_FOUND"))
    assert calls_in(catalog) == ["orders.list", "users.get"]


def test_a_call_that_has_worked_stays(catalog_of):
    failing = call("coupons.list", "METHOD_NOT_FOUND")
    assert calls_in(catalog_of(call("orders.list"), call("coupons.list"), failing)) == ["coupons.list", "orders.list"]
    assert calls_in(catalog_of(call("orders.list"), failing)) == ["coupons.list", "orders.list"]
