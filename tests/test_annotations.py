"""Annotations must mean the same on every Python that recsql supports."""

import ast
from pathlib import Path

import recsql

SOURCES = sorted(Path(recsql.__file__).parent.rglob("*.py"))


def annotations_of(member):
    if isinstance(member, ast.AnnAssign):
        return [member.annotation]
    if isinstance(member, ast.FunctionDef):
        arguments = [node for node in ast.walk(member.args) if isinstance(node, ast.arg)]
        return [*(argument.annotation for argument in arguments), member.returns]
    return []


def name_bound_by(member):
    if isinstance(member, ast.AnnAssign) and member.value:
        return member.target.id
    return member.name if isinstance(member, ast.FunctionDef) else None


def hidden_names(source):
    """The names in a class's annotations that one of its methods or defaults also has. From
    Python 3.14 on, annotations are evaluated after the class body, and would find the member."""
    found = set()
    for owner in ast.walk(ast.parse(source)):
        if isinstance(owner, ast.ClassDef):
            members = {name_bound_by(member) for member in owner.body}
            annotations = [a for member in owner.body for a in annotations_of(member) if a]
            used = {n.id for a in annotations for n in ast.walk(a) if isinstance(n, ast.Name)}
            found |= {f"{owner.name}.{name}" for name in used & members}
    return found


def test_no_member_of_a_class_hides_a_name_in_its_annotations():
    found = {path.name: hidden_names(path.read_text(encoding="utf-8")) for path in SOURCES}
    assert {file: names for file, names in found.items() if names} == {}


def test_a_method_that_hides_a_module_is_found():
    assert hidden_names("class A:\n    def texts(self) -> texts.Model: ...") == {"A.texts"}
