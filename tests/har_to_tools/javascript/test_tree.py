"""A tree that is parsed piece by piece is the tree that tree-sitter makes of the whole script."""

import pytest
import tree_sitter_javascript
from tree_sitter import Language, Parser

from har_to_tools.javascript import outline, tree, words
from har_to_tools.javascript.reader import analyse_scripts
from har_to_tools.javascript.script import CALLS, Script

SOURCES = [
    'import{a as b,c}from"./x.js";export{b as d,c};var{e,f:{g}}=h,i={j:{k(){return{l:1}}},m:[{n:"}"}]}',
    "class A extends B{static{a()}get b(){return`x${{c:`}${d}`}.c}{`}#e={f:1}}switch(a){case 1:{b()}default:c()}",
    """a=/["'{]/.test(b);c=d/e;f={g:h}/2/i;if(j)/[}"]/.test(k);function l(){return/`{/g}m=n++/o;p={q:r/s}""",
    "a=1 // }'\n/* {\" */b=/* c */ /{/;if(d){e\nf}else{g({h(){}})}({i:{j}}=k);l(({m})=>{n.o().p()})",
    'if(a)/"/.x;function b(){c("{",{d:1})}/"/.y',  # only a parser sees these regular expressions
    'function a(){b({c:"d"})};e={f:"g',
    "{a({b:1})}",
    "",
]


def whole(raw):
    parts = [whole(child) for child in raw.named_children if child.type != "comment"]
    return raw.type, raw.start_byte, raw.end_byte, parts


def in_pieces(node):
    assert all(child.parent is node for child in node.children())
    return node.type, node.start_byte, node.end_byte, [in_pieces(child) for child in node.children()]


def flatten(node):
    return [node[:3], *(inner for child in node[3] for inner in flatten(child))]


@pytest.fixture(autouse=True, params=[0, 1_000])
def small_pieces(request, monkeypatch):
    monkeypatch.setattr(outline, "_MIN_BRACED_BYTES", 3)
    monkeypatch.setattr(tree, "_MAX_WHOLE_BYTES", 0)
    monkeypatch.setattr(words, "_BLOCK_BYTES", 8)
    monkeypatch.setattr(tree, "_MAX_KEPT_NODES", (request.param, request.param))


@pytest.mark.parametrize("source", [source.encode() for source in SOURCES])
def test_the_pieces_add_up_to_the_whole(source):
    expected = whole(Parser(Language(tree_sitter_javascript.language())).parse(source).root_node)
    script = Script("a.js", source)
    calls = [(call.type, call.start_byte, call.end_byte) for call in script.root.descendants(CALLS)]
    assert calls == [node for node in flatten(expected) if node[0] in CALLS]
    assert in_pieces(script.root) == expected
    literals = [(node.type, node.start_byte, node.end_byte) for node in script.literals_in(script.root)]
    assert literals == [node for node in flatten(expected) if node[0] in ("string", "template_string")]


def test_a_word_is_found_wherever_a_block_of_the_index_ends():
    for padding in range(20):
        source = b" " * padding + b"get(a.get,forget,get$,getter);get"
        assert list(words.WordIndex(source).find("get", 0, len(source))) == [padding, padding + 6, padding + 30]


def test_code_that_cannot_matter_is_not_parsed(monkeypatch):
    parsed, parse = [], tree._Piece._parse
    monkeypatch.setattr(tree._Piece, "_parse", lambda piece: parsed.append(root := parse(piece)) or root)
    library = "function l(){" + "a=b(c,[d]);" * 5_000 + "}"
    source = library + 'const u="/api/users";function f(){return http["get"](u)}'
    (request,) = analyse_scripts("https://a.example/", [Script("a.js", source.encode())]).requests
    assert request.url.path == "/api/users"
    assert sum(root.end_byte for root in parsed) < 1_000
