"""The page scripts share one scope, and no type checker reads them."""

import re
from collections import Counter
from importlib.resources import files

TOP_LEVEL_NAME = re.compile(r"^(?:async )?(?:function|const|let) (\w+)|^(api\.\w+) =", re.M)


def test_no_top_level_name_is_declared_twice():
    """A second function of the same name would silently replace the first."""
    names = Counter()
    for script in files("crawler.browser").joinpath("scripts").iterdir():
        names.update(match[1] or match[2] for match in TOP_LEVEL_NAME.finditer(script.read_text(encoding="utf-8")))
    assert names["labelOf"] == names["api.scan"] == 1
    assert [name for name, count in names.items() if count > 1] == []
