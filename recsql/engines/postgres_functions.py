"""Functions and views on PostgreSQL that do not get in the way of the owner's tables.

PostgreSQL records no dependency for a function whose body is a string. So the owner can alter,
swap and drop a table that only such functions name, and each call reads what has the name then.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence

import psycopg

from recsql.engines import postgres_programs
from recsql.engines.interface.functions import Function, Functions, Parameter
from recsql.engines.postgres_connection import PostgresConnection
from recsql.plans.dialects import POSTGRES

#: PL/pgSQL plans each query once per session, and again when a table that it reads has changed.
PLPGSQL = (
    "language plpgsql stable set search_path = pg_catalog, pg_temp set jit = off "
    "set plan_cache_mode = force_generic_plan"
)
#: The start of the name of the function that does a public function's work.
INNER = "recsql_run_"
_BY_INDEX = "set enable_seqscan = off set enable_mergejoin = off set enable_incremental_sort = off"
_OVERLOADS = {"id": ["text", "numeric"], "uuid_id": ["text", "numeric", "uuid"]}
_ANY = "anycompatible"
_AS_TEXT = {"numeric": "pg_catalog.trim_scale({})::text", "uuid": "{}::text", _ANY: "{}::text"}
_WIDER = {"int2": "int8", "int4": "int8", "varchar": "text", "bpchar": "text"}
_IN_USE = psycopg.errors.DependentObjectsStillExist


class PostgresFunctions(PostgresConnection, Functions):
    plans_once = True
    most_unfitted_work = 4_000_000

    def parameter(self, position: int, name: str) -> str:
        return f"${position}"

    def create_function(self, function: Function) -> None:
        """An inner function does the work with its owner's rights, and takes ids as text. Callers
        use plain SQL functions, which fetch their pass and call it. There is one for each way to
        give the ids: as text, a number or a UUID."""
        choices = map(_accepted_types, function.parameters)
        statements = [
            self._inner(function),
            *(self._outer(function, kinds) for kinds in itertools.product(*choices)),
        ]
        with self.transaction():
            self._retire(function)
            if not self._attempt("; ".join(statements), psycopg.errors.InvalidFunctionDefinition):
                self._drop_function(function.name)  # Its columns have changed.
                self.run("; ".join(statements))

    def _inner(self, function: Function) -> str:
        kinds = ["text" if p.type in _OVERLOADS else p.type for p in function.parameters]
        declared = ", ".join([*map(postgres_programs.sql_type, kinds), "jsonb"])
        program = postgres_programs.program(function, POSTGRES.quote(self.schema))
        return (
            f"create or replace function {self.name([INNER + function.name])}({declared}) "
            f"returns {_result(function)} security definer {PLPGSQL} "
            f"{_BY_INDEX if function.indexed else ''} as {POSTGRES.literal(program)}"
        )

    def _outer(self, function: Function, kinds: Sequence[str]) -> str:
        arguments = []
        for position, (parameter, kind) in enumerate(zip(function.parameters, kinds, strict=True)):
            converted = _AS_TEXT.get(kind, "{}") if parameter.type in _OVERLOADS else "{}"
            arguments.append(converted.format(f"${position + 1}"))
        given = postgres_programs.pass_for(function, POSTGRES.quote(self.schema), arguments)
        call = f"{self.name([INNER + function.name])}({', '.join([*arguments, given])})"
        declared = ", ".join(map(_declared, function.parameters, kinds))
        return (
            f"create or replace function {self.name([function.name])}({declared}) "
            f"returns {_result(function)} language sql stable "
            f"as {POSTGRES.literal(f'select * from {call}')}"
        )

    def _overloads(self, name: str, test: str = "true") -> list[tuple[str, int, str]]:
        """For each function of that name: its arguments, their number, and its result."""
        return self.run(
            "select pg_get_function_identity_arguments(p.oid), p.pronargs, "
            "pg_get_function_result(p.oid) from pg_proc as p "
            "join pg_namespace as n on n.oid = p.pronamespace "
            f"where n.nspname = {POSTGRES.literal(self.schema)} "
            f"and p.proname = {POSTGRES.literal(name)} and {test}"
        ).rows

    def _retire(self, function: Function) -> None:
        """Remove the overloads from before the function gained parameters. If a view of the
        owner's calls one, it is renamed instead, and passes its calls on to the new function."""
        name = self.name([function.name])
        outdated = self._overloads(function.name, f"p.pronargs <> {len(function.parameters)}")
        if outdated:
            self._drop_overloads(INNER + function.name)
        for arguments, count, result in outdated:
            if not self._attempt(f"drop function {name}({arguments})", _IN_USE):
                former = f"recsql_former_{function.name}"
                passed = ", ".join(f"${i + 1}" for i in range(count))
                self.run(f"alter function {name}({arguments}) rename to {POSTGRES.quote(former)}")
                declared = self.value(
                    "select pg_get_function_arguments(oid) from pg_proc "
                    f"where proname = {POSTGRES.literal(former)} "
                    f"and pg_get_function_identity_arguments(oid) = {POSTGRES.literal(arguments)}"
                )
                body = POSTGRES.literal(f"select * from {name}({passed})")
                self.run(
                    f"create or replace function {self.name([former])}({declared}) "
                    f"returns {result} language sql stable as {body}"
                )

    def _drop_overloads(self, name: str) -> None:
        for arguments, _, _ in self._overloads(name):
            self.run(f"drop function {self.name([name])}({arguments})")

    def _drop_function(self, name: str) -> None:
        self._drop_overloads(name)
        self._drop_overloads(INNER + name)

    def create_view(self, name: str, select: str, *, foreign: bool) -> None:
        """A foreign view reads through a function, which runs with the reader's rights and which
        the planner inlines. Any other view reads with its owner's rights, so it checks first that
        row-level security hides nothing from its reader."""
        if not foreign:
            allowed = f"(select {self.name(['recsql_require_all_rows'])}())"
            super().create_view(
                name, f"select * from ({select}) as t where {allowed}", foreign=False
            )
            return
        has = self.columns(f"({select})")

        def definition(types: Mapping[str, str]) -> str:
            cells = {
                column: POSTGRES.quote(column) if column in has else "null" for column in types
            }
            casts = ", ".join(f"cast({cells[column]} as {kind})" for column, kind in types.items())
            return f"language sql stable as {POSTGRES.literal(f'select {casts} from ({select}) t')}"

        types = {column: lasting_type(shown) for column, shown in has.items()}
        self._create_view_of_function(name, types, definition)

    def _create_view_of_function(
        self, name: str, types: dict[str, str], definition: Callable[[Mapping[str, str]], str]
    ) -> None:
        """`definition` gives the language and body of a function that returns those columns."""
        view, function = self.name([name]), self._rows_function(name)

        def statements(types: dict[str, str]) -> str:
            columns = ", ".join(f"{POSTGRES.quote(c)} {kind}" for c, kind in types.items())
            return (
                f"create or replace function {function}() returns setof record {definition(types)};"
                f" create or replace view {view} as select * from {function}() as t ({columns})"
            )

        with self.transaction():
            if self._attempt(statements(types), psycopg.errors.InvalidTableDefinition):
                return
            if self._attempt(f"drop view {view}; {statements(types)}", _IN_USE):
                return
            # A view of the owner's reads this one, so its columns must stay as they are.
            listed = self.run(
                "select attname, format_type(atttypid, atttypmod) from pg_attribute where "
                f"attrelid = {POSTGRES.literal(view)}::regclass and attnum > 0 order by attnum"
            )
            kept = dict(listed.rows)
            self.run(statements(kept | {c: kind for c, kind in types.items() if c not in kept}))

    def _rows_function(self, view: str) -> str:
        return self.name([f"recsql_{view}_rows"])

    def _drop_view(self, name: str) -> None:
        function = self._rows_function(name)
        self.run(f"drop view if exists {self.name([name])}; drop function if exists {function}()")

    def tolerant(self, table: str, needed: Iterable[str], optional: Iterable[str]) -> str:
        """A column that the table no longer has is found in the outer query instead. There it is
        a null of a type without operators, so a filter on it is an error and not an empty list."""
        spare = [POSTGRES.quote(column) for column in optional]
        if not spare:
            return table
        nulls = ", ".join(f"cast(null as json) as {column}" for column in spare)
        columns = ", ".join(dict.fromkeys([*map(POSTGRES.quote, needed), *spare]))
        return (
            f"(select present.* from (select {nulls}) as dropped, "
            f"lateral (select {columns} from {table} as recsql_row) as present)"
        )


def _accepted_types(parameter: Parameter) -> list[str]:
    """An optional id has no overloads, since a call that left it out would match them all."""
    if parameter.type not in _OVERLOADS:
        return [parameter.type]
    return [_ANY] if parameter.default else _OVERLOADS[parameter.type]


def _result(function: Function) -> str:
    columns = ", ".join(f"{c} {POSTGRES.type(kind)}" for c, kind in function.columns.items())
    return f"table ({columns})"


def _declared(parameter: Parameter, kind: str) -> str:
    default = f" default {parameter.default}" if parameter.default else ""
    return f'"{parameter.name}" {postgres_programs.sql_type(kind)}{default}'


def lasting_type(shown: str) -> str:
    """A type that still holds a column's values after the owner has widened it."""
    element = shown.split("(")[0].removesuffix("[]")
    if element.isdigit():  # The driver shows a type that it does not know by its number.
        return "text"
    wider = _WIDER.get(element, element)
    return f"{wider}[]" if shown.endswith("[]") else wider
