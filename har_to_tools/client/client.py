"""Calls operations, with one session for all of them."""

import asyncio
import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, Unpack

from har_to_tools.auth.session import HttpSession
from har_to_tools.catalog.learned import Sample, lacks_response
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.signature import tool_names
from har_to_tools.client.audit import AuditEntry, AuditLog
from har_to_tools.client.builder import RequestBuilder
from har_to_tools.client.options import (
    DEFAULT_RATE,
    DEFAULT_TIMEOUT,
    Approver,
    CallOptions,
    ExecuteOptions,
    Options,
    certificate_for,
    split_options,
)
from har_to_tools.client.paging.notes import with_page_note
from har_to_tools.client.permissions import Permissions
from har_to_tools.client.prepare import CallChecker, PreparedCall
from har_to_tools.client.preview import make_preview
from har_to_tools.client.result import Result
from har_to_tools.client.sending import send_read, send_write
from har_to_tools.config.rules import may_follow_redirect
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError, SiteError, WriteRefusedError
from har_to_tools.http.client import HttpClient
from har_to_tools.protocols.request import path_values

# A person cannot check a longer request, and a part that is cut off could hide anything.
_MAX_APPROVAL_CHARS = 100_000


class Client:
    """Calls the operations of a catalog. It signs in at the first call.

    Use it as `async with Client(catalog, ...) as client`.
    """

    def __init__(self, catalog: Catalog, **options: Unpack[Options]) -> None:
        _check_option_names(options, Options)
        if not (options.get("rate", 1) > 0 and options.get("timeout", 1) > 0):
            raise InputError("The rate and the timeout must be above zero.")
        self._options = options
        self._site = options.get("site")
        self._login = options.get("login") or (self._site.login if self._site else Login())
        self._audit_log = AuditLog(options["audit"]) if options.get("audit") else None
        self._session: HttpSession | None = None
        self.use(catalog)

    def use(self, catalog: Catalog) -> None:
        """Switch to a newer catalog, and keep the session."""
        self.catalog = catalog
        self._builder = RequestBuilder(catalog, self._options.get("base_url"), self._site)
        self._checker = CallChecker(self._builder, Permissions(catalog, self._options), self._site)
        self._operation_names = {tool_name: name for name, tool_name in tool_names(catalog).items()}
        if self._session:
            self._session.use(self._builder)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._session:
            session, self._session = self._session, None
            await session.http.close()

    async def call(
        self, name: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[CallOptions]
    ) -> Result:
        """Call an operation. A call that fails gives a result that is not `ok`.

        Raises `InputError` if the call cannot or may not be sent.
        """
        _check_option_names(options, CallOptions)
        arguments = {} if arguments is None else arguments
        site = self._builder.main_origin
        entry = AuditEntry(
            self._audit_log, name, caller=self._options.get("caller", ""), site=site, account=self._login.username
        )
        entry.add_argument_names(arguments)
        entry.fields |= {key: str(options.get(key)) for key in ("select", "fields") if options.get(key)}
        try:
            operation = self._operation(name)
            credentials = [*self._login.secrets(), self._options.get("api_key", "")]
            entry.add_arguments(arguments, operation, self.catalog, credentials)
            result = await self._call(operation, arguments, options, entry)
        except BaseException as error:
            entry.fail(error)
            raise
        entry.finish(result, is_dry_run=options.get("dry_run", False))
        return result

    async def sign_in(self, arguments: Mapping[str, Any] | None = None) -> Result:
        """Sign in now. `arguments` fill the path of the sign-in, if that has parameters."""
        session = await self._open_session()
        if not session.has_password:
            raise InputError("Signing in takes its credentials from --user or --site, never from arguments.")
        try:
            await session.sign_in(dict(arguments or {}))
        except SiteError as error:
            return Result(0, error=session.credentials.mask(str(error)))
        return Result(200, {"signed_in": True})

    async def check_sign_in_path(self) -> None:
        """Raise `InputError` if a call's arguments would choose where the password goes.

        This is for a caller that guesses its arguments.
        """
        session = await self._open_session()
        session.check_sign_in_path()

    def _operation(self, name: str) -> Operation:
        return self.catalog.operation(self._operation_names.get(name, name))

    async def _call(
        self, operation: Operation, arguments: Mapping[str, Any], options: CallOptions, entry: AuditEntry
    ) -> Result:
        if not isinstance(arguments, Mapping):
            raise InputError('The arguments must be a JSON object, such as {"limit": 5}.')
        is_dry_run = options.get("dry_run", False)
        if self.catalog.is_sign_in_operation(operation):
            if is_dry_run:
                raise InputError("Signing in has no dry run.")
            return await self.sign_in(arguments)
        entry.fields["effect"] = "read" if operation.effect == "read" else "write"
        selector = None
        if options.get("select"):
            from har_to_tools.client.select import Selector

            selector = Selector(options["select"])
        operation = self._checker.with_fields(operation, options.get("fields", ""))
        if options.get("all_pages"):
            result = await self._read_all_pages(operation, arguments, is_dry_run=is_dry_run)
        else:
            call = self._checker.prepare(operation, arguments, is_dry_run=is_dry_run)
            entry.fields["effect"] = "read" if call.is_read else "write"
            if is_dry_run:
                result = await self._dry_run(call)
            elif call.is_read:
                result = with_page_note(await self._send(call), operation, self.catalog, arguments)
            else:
                result = await self._write(call, operation, arguments, options, entry)
        if selector and not is_dry_run:
            # Masking many records takes seconds, in which a server must answer other calls.
            return await asyncio.to_thread(selector.apply, result, is_write=entry.fields["effect"] == "write")
        return result

    async def _send(self, call: PreparedCall, entry: AuditEntry | None = None) -> Result:
        """Sign in if necessary, and send a call. A write needs its `entry`."""
        session = await self._open_session()
        try:
            await session.sign_in(path_values(call.bound))
            result = await (send_write(session, call, entry) if entry else send_read(session, call))
        except SiteError as error:
            return Result(0, error=session.credentials.mask(str(error)))
        return replace(result, notes=call.notes, shows_secrets=self._options.get("show_secrets", False))

    async def _read_all_pages(self, operation: Operation, arguments: Mapping[str, Any], *, is_dry_run: bool) -> Result:
        from har_to_tools.client.paging.all_pages import first_arguments, read_all_pages

        checker, catalog = self._checker, self.catalog

        def prepare_page(values: Mapping[str, Any]) -> PreparedCall:
            # The site chooses some of these arguments, so no right to write applies to them.
            if operation.effect != "read" or not (call := checker.prepare(operation, values)).is_read:
                raise WriteRefusedError(
                    f"{operation.name} was refused, because it may write, and all_pages only reads."
                )
            return call

        first = prepare_page(first_arguments(operation, catalog, arguments))
        if is_dry_run:
            result = await self._dry_run(first)
            return replace(result, notes=[*result.notes, "all_pages also sets the page and its size, in each request."])
        return await read_all_pages(operation, catalog, arguments, lambda values: self._send(prepare_page(values)))

    async def _write(
        self,
        call: PreparedCall,
        operation: Operation,
        arguments: Mapping[str, Any],
        options: CallOptions,
        entry: AuditEntry,
    ) -> Result:
        fields = options.get("fields", "")
        if call.access == "needs approval":
            await self._get_approval(call, options.get("approve") or self._options.get("approve"))
            entry.fields["approved"] = True
            if call.builder is not self._builder:  # a newer catalog arrived while the person was deciding
                newer = self._checker.with_fields(self._operation(operation.name), fields)
                approved, call = call, self._checker.prepare(newer, arguments)
                if not call.sends_same_as(approved):
                    raise WriteRefusedError(f"{operation.name} was refused, because it changed after its approval.")
        result = await self._send(call, entry)
        if result.ok and lacks_response(operation) and not fields and not call.builder.is_redirected:
            return replace(result, sample=Sample(operation, arguments, result.data))
        return result

    async def _dry_run(self, call: PreparedCall) -> Result:
        about_real_call = {
            "allowed": "",
            "needs approval": "The real call needs a person's approval.",
            "refused": f"The real call is not allowed: {call.refusal}",
        }[call.access]
        notes = [f"This is a dry run: nothing was sent. {about_real_call}".rstrip(), *call.notes]
        # The preview is masked already, and more exactly than a response can be.
        return Result(
            0,
            make_preview(call, await self._open_session(), self._login.username).as_data(),
            notes=notes,
            shows_secrets=True,
        )

    async def _get_approval(self, call: PreparedCall, approve: Approver | None) -> None:
        """Return only if a person has approved the call."""
        refused = f"{call.operation.name} was refused, because"
        if approve is None:
            raise WriteRefusedError(f"{refused} it needs a person's approval, and there is no way to ask here.")
        preview = make_preview(call, await self._open_session(), self._login.username)
        if len(preview.as_text()) > _MAX_APPROVAL_CHARS:
            raise WriteRefusedError(
                f"{refused} it needs approval, and has over {_MAX_APPROVAL_CHARS:,} characters to read. Split it up."
            )
        answer = approve(preview)
        if (await answer if inspect.isawaitable(answer) else answer) is not True:
            raise WriteRefusedError(f"{refused} the person who was asked did not approve it.")

    async def _open_session(self) -> HttpSession:
        if self._session is None:
            options, site = self._options, self._site
            http = HttpClient(
                rate=options.get("rate", min(DEFAULT_RATE, site.rate if site else DEFAULT_RATE)),
                timeout=options.get("timeout", DEFAULT_TIMEOUT),
                ca_file=options.get("ca_file") or (site.ca_file if site else None),
                certificate=certificate_for(options),
                proxy=site.proxy if site else None,
                may_follow=lambda redirect: may_follow_redirect(redirect, site.deny if site else ()),
                limits=options.get("limits"),
            )
            try:
                self._session = HttpSession(self._builder, http, self._login, options.get("api_key", ""))
            except InputError:
                await http.close()
                raise
            if site and site.logins:
                self._session.credentials.other_secrets = site.secrets()
        return self._session


async def execute_async(
    catalog: Catalog, name: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[ExecuteOptions]
) -> Result:
    """Make one call. For several calls use a `Client`, which signs in only once."""
    client_options, call_options = split_options(options)
    async with Client(catalog, **client_options) as client:
        return await client.call(name, arguments, **call_options)


def _check_option_names(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"'{min(unknown)}' is not an option")
