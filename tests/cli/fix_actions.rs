//! What each action of a rule's fix does, and where it is not offered.

use crate::support::Project;

/// A rule with one fix, given as its query and the fix's keys.
struct Fixer(Project);

impl Fixer {
    fn new(query: &str, keys: &str) -> Self {
        let rule = format!(
            "id = 'own'\nsummary = ''\nmessage = ''\nfollow-calls = false\nquery = '''{query}'''\n\
             [[fix]]\ntitle = ''\n{keys}"
        );
        let config = "rule-paths = ['own.toml']\nselect = ['own']";
        Self(Project::new(&[("testvet.toml", config), ("own.toml", &rule)]))
    }

    #[track_caller]
    fn fixed(&self, code: &str) -> (i32, String) {
        self.0.write("test_a.py", code);
        let outcome = self.0.run(&["check", "--fix", "--unsafe-fixes"]);
        assert!(outcome.status < 2, "{}", outcome.stderr);
        (outcome.status, self.0.read("test_a.py"))
    }

    #[track_caller]
    fn turns(&self, before: &str, after: &str) {
        assert_eq!(self.fixed(before).1, after);
        let dressed = |code: &str| code.replace('\n', "\r\n").replace("    ", "\t");
        let dressed = |code: &str| format!("\u{feff}{}", dressed(code));
        assert_eq!(self.fixed(&dressed(before)).1, dressed(after));
    }

    /// Each of these has a finding, and no fix.
    #[track_caller]
    fn leaves(&self, samples: &[&str]) {
        for &code in samples {
            assert_eq!(self.fixed(code), (1, code.to_owned()));
        }
    }
}

#[test]
fn dedent_moves_a_definition_below_its_function() {
    let query = "(function_definition body: (block [(function_definition name: (_) @site)
        (decorated_definition (function_definition name: (_) @site))]))";
    let fixer = Fixer::new(query, "dedent = true");
    fixer.turns(
        "def test_a():\n    a()\n\n    # Why.\n    @mark\n    def test_b():\n        \
         b('''\n        text\n''')\n    c()",
        "def test_a():\n    a()\n    c()\n\n\n# Why.\n@mark\ndef test_b():\n    \
         b('''\n        text\n''')",
    );
    fixer.turns(
        "class TestA:\n    def test_a(self):\n        a()\n        def test_b(self): b()\n        \
         def test_c(self): c()\n    x = 1\n",
        "class TestA:\n    def test_a(self):\n        a()\n\n    def test_b(self): b()\n\n    \
         def test_c(self): c()\n    x = 1\n",
    );
    fixer.leaves(&[
        "def test_a(x):\n    a()\n    def test_b(): b(x)\n",
        "def test_a():\n    import x\n    def test_b(y=x): b()\n",
        "def test_a():\n    a()\n    def test_b(): b()\ndef test_b(): c()\n",
        "def test_a():\n    a()\n    def test_b(self): b()\n",
        "def test_a():\n    def test_b(): b()\n    test_b()\n",
        "def test_a():\n    def test_b(): b()\n",
        "class TestA:\n    def test_a(self):\n        a()\n        def test_b(): b()\n",
    ]);
}

#[test]
fn move_after_takes_the_rest_of_the_block() {
    let query = "(with_statement body: (block (assert_statement) @site)) @block";
    let fixer = Fixer::new(query, "move-after = 'block'");
    fixer.turns(
        "with a:\n    b()\n    # Why.\n    assert c, (\n        1\n    )  # note\n    \
         assert d\ne()\n",
        "with a:\n    b()\n# Why.\nassert c, (\n    1\n)  # note\nassert d\ne()\n",
    );
    fixer.leaves(&[
        "with a:\n    assert c\n",
        "with a:\n    b(); assert c\n",
        "with a:\n    b, c = d()\n    assert c\n",
        "with a:\n    b.c = d()\n    assert b.c\n",
    ]);
}

#[test]
fn a_parameter_goes_where_pytest_can_fill_it() {
    let query = "(call function: (identifier) @site (#eq? @site \"chdir\"))";
    let fixer = Fixer::new(query, "replace = 'monkeypatch.chdir'\nparameters = ['monkeypatch']");
    let head = "import pytest, unittest\nfrom unittest.mock import patch\n";
    for (before, after) in [
        ("def test_a()", "def test_a(monkeypatch)"),
        ("def test_a(monkeypatch)", "def test_a(monkeypatch)"),
        ("def test_a(a: int, b=1)", "def test_a(a: int, monkeypatch, b=1)"),
        ("def test_a(\n    a,\n)", "def test_a(\n    a,\n    monkeypatch,\n)"),
        ("@patch('a')\ndef test_a(a, /, *b)", "@patch('a')\ndef test_a(a, /, monkeypatch, *b)"),
        ("def test_a(**b)", "def test_a(monkeypatch, **b)"),
        ("@pytest.fixture\ndef a(monkeypatch)", "@pytest.fixture\ndef a(monkeypatch)"),
        ("class TestA:\n    def test_a(self)", "class TestA:\n    def test_a(self, monkeypatch)"),
    ] {
        fixer.turns(
            &format!("{head}{before}: chdir(1); chdir(2)\n"),
            &format!("{head}{after}: monkeypatch.chdir(1); monkeypatch.chdir(2)\n"),
        );
    }
    for code in [
        "def helper(): chdir(1)",
        "@pytest.fixture\ndef a(): chdir(1)",
        "def test_a(): lambda: chdir(1)",
        "def test_a(): chdir(1)\ndef test_b(): test_a()",
        "def test_a(): monkeypatch = chdir(1)",
        "def test_a(a=1, /): chdir(1)",
        "@patch('a')\ndef test_a(*mocks): chdir(1)",
        "@pytest.fixture(scope='module')\ndef a(): chdir(1)",
        "class TestA(unittest.TestCase):\n    def test_a(self): chdir(1)",
    ] {
        fixer.leaves(&[&format!("{head}{code}\n")]);
    }
}

#[test]
fn a_rename_takes_no_name_and_breaks_no_use() {
    let query = "(function_definition name: (_) @site (#eq? @site \"a\"))";
    let fixer = Fixer::new(query, "replace = 'test_{site}'");
    fixer.turns("def a(): pass\ndef a(): pass\n", "def test_a(): pass\ndef a(): pass\n");
    fixer.leaves(&[
        "def a(): pass\ntest_a = 1\n",
        "def a(): pass\na()\n",
        "class A:\n    def test_a(self): pass\nclass B(A):\n    def a(self): pass\n",
    ]);
}

#[test]
fn a_name_in_the_text_must_mean_what_the_rule_means() {
    let query = "(call function: (identifier) @site (#eq? @site \"old\"))";
    let builtin = Fixer::new(query, "replace = 'all'");
    builtin.turns("def f(all): pass\nold()\n", "def f(all): pass\nall()\n");
    builtin.leaves(&[
        "def f():\n    old()\n    all = 1\n",
        "from numpy import all\nold()\n",
        "from numpy import *\nold()\n",
        "class A:\n    all = 1\n    old()\n",
    ]);
    let unsupplied = Fixer::new(query, "replace = 'pytest.fail'");
    unsupplied.turns("import pytest\nold()\n", "import pytest\npytest.fail()\n");
    unsupplied.leaves(&["old()\n", "import other as pytest\nold()\n"]);
    let imported = Fixer::new(query, "replace = 'pytest.fail'\nimports = ['pytest']");
    imported.turns("old()\nimport pytest\n", "import pytest\npytest.fail()\nimport pytest\n");
    imported.leaves(&["def f():\n    old()\n    import pytest\n", "pytest = 1\nold()\n"]);
    let member = Fixer::new(query, "replace = 'sleep'\nimports = ['from time import sleep']");
    member.turns("old()\n", "from time import sleep\nsleep()\n");
    member
        .turns("from time import sleep, time\nold()\n", "from time import sleep, time\nsleep()\n");
    member.leaves(&[
        "from asyncio import sleep\nold()\n",
        "from time.a import sleep\nold()\n",
        "import sleep\nold()\n",
    ]);
}

#[test]
fn text_is_read_in_its_place_as_it_is_written() {
    let query = "(call function: (identifier) @f arguments: (argument_list (_) @x)) @site
        (#eq? @f \"old\")";
    let negated = Fixer::new(query, "replace = 'not {x}'");
    negated.turns("y = old(a or b)\n", "y = not (a or b)\n");
    negated.turns("y = old(a) + 1\n", "y = (not a) + 1\n");
    negated.turns("y = old(a\n    .b)\n", "y = not (a\n    .b)\n");
    let quoted = Fixer::new(query, "replace = '{x}[\"k\"]'");
    quoted.turns("f\"{old(a)}\"\n", "f\"{a['k']}\"\n");
    quoted.leaves(&["f'''{f\"{old(a)}\"}'''\n"]);
    let two_lines = Fixer::new(query, "replace = \"{x}.open()\\n{x}.close()\"");
    two_lines.turns("if a:\n    old(b)\n", "if a:\n    b.open()\n    b.close()\n");
    two_lines.leaves(&["if a: old(b)\n"]);
    Fixer::new(query, "replace = '{x}  # done'").leaves(&["old(a); b()\n"]);
    Fixer::new(query, "replace = ''").leaves(&["if a:\n    old(b)\n"]);
}

#[test]
fn a_decorator_may_be_written_with_its_sign() {
    for action in ["decorate = 'property'", "decorate = '@property'"] {
        Fixer::new("(pass_statement) (#not-file-match? @site \"property\")", action)
            .turns("def test_a():\n    pass\n", "@property\ndef test_a():\n    pass\n");
    }
}
