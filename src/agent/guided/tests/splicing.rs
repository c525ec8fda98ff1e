//! From a file, a request and a model's code to the file that results.

use super::survey;
use crate::agent::guided::focus::Focus;
use crate::agent::guided::splice::{Miss, new_file, splice};

fn spliced(files: &[(&str, &str)], request: &str, code: &str) -> Result<Vec<String>, Miss> {
    let survey = survey(files, request);
    Ok(splice(&survey, &Focus::of(&survey, request, 0), request, code, false)?.files.into_values().collect())
}

/// In `marked`, `«old|new»` is where the file changes.
#[track_caller]
fn check(path: &str, marked: &str, request: &str, code: &str) {
    let side = |kept| regex::Regex::new("«([^|]*)\\|([^»]*)»").unwrap().replace_all(marked, kept).into_owned();
    assert_eq!(spliced(&[(path, &side("$1"))], request, code), Ok(vec![side("$2")]));
}

#[test]
fn remarks_decorators_and_indentation_survive() {
    let file = "class Box:\n\t# Above.\n\t@cached\n\tdef area_of(self):\n\t\t\"\"\"Long.\n\n\t\tMore.\n\t\t\"\"\"\n«|\t\tif not self.w:\n\t\t\treturn 0\n»\t\t# Why.\n\t\tw = self.w  # wide\n\n\t\treturn w * «2|3»  # twice\n";
    let code = "def area_of(self):\n    \"\"\"Long.\"\"\"\n    if not self.w:\n        return 0\n    w = self.w\n    return w * 3";
    check("a.py", file, "area_of is wrong", code);
    check(
        "a.rs",
        "/// Doc.\n#[inline]\npub fn two_x() -> u8 {\n    // Why.\n    «1|2»\n}\n",
        "two_x",
        "fn two_x() -> u8 {\n  2\n}",
    );
    check("a.py", "MAX_N = «1|2»  # most\n", "MAX_N is 2", "MAX_N = 2");
}

#[test]
fn the_longest_name_that_is_spelt_out_is_the_one_meant() {
    let code = "DAILY_FEE = 2\ndef fee():\n    return 9";
    check("a.py", "DAILY_FEE = «1|2»\n\n\ndef fee():\n    return DAILY_FEE\n", "the daily fee is now 2", code);
}

#[test]
fn a_long_text_that_shares_words_with_a_new_function_is_not_its_place() {
    let file = format!(
        "ABOUT = \"\"\"{}\"\"\"\n\n\ndef push(heap):\n    pass\n«|\n\ndef peek(heap):\n    return heap[0]\n»",
        "The first item.\n".repeat(300)
    );
    check("a.py", &file, "add peek(heap) to a.py for the first item", "def peek(heap):\n    return heap[0]");
}

#[test]
fn a_renaming_keeps_the_body() {
    check(
        "a.py",
        "def «notice|late_note»(x):\n    return 1\n",
        "rename notice to late_note",
        "def late_note(x):\n    return 2",
    );
}

#[test]
fn modifiers_stay_unless_the_request_speaks_of_them() {
    check(
        "A.java",
        "class A {\n  public static int getA() { return «1|2»; }\n}\n",
        "getA is 2",
        "public int getA() { return 2; }",
    );
    check(
        "a.js",
        "«async |»function getA() { return «await |»b(); }\n",
        "getA need not be async",
        "function getA() { return b(); }",
    );
}

#[test]
fn a_test_can_be_added_to_a_test_file() {
    check(
        "test_a.py",
        "def test_a():\n    pass\n«|\n\ndef test_b():\n    assert b\n»",
        "add test_b to test_a.py",
        "def test_b():\n    assert b",
    );
}

#[test]
fn lines_that_the_model_passes_over_are_kept() {
    let file = "def get_a():\n    x = first(«1|2»)\n    y = x\n    return y\n";
    check("a.py", file, "get_a", "def get_a():\n    x = first(2)\n    # ... the rest is unchanged");
}

#[test]
fn a_request_for_a_docstring_gets_one() {
    check(
        "a.py",
        "def do_it():\n«|    \"\"\"Does the thing.\"\"\"\n»    pass\n",
        "document do_it",
        "def do_it():\n    \"\"\"Does the thing.\"\"\"\n    pass",
    );
}

#[test]
fn changes_that_nobody_asked_for_are_dropped() {
    let file = "def get_a():\n    return «1|get_b()»\n\n\ndef get_b():\n    return 2\n\n\ndef other():\n    return 3\n";
    let code = "def get_a():\n    return get_b()\ndef get_b():\n    return 9\ndef other():\n    return 9\ndef extra():\n    pass\nx = get_a()\nprint(x)";
    check("a.py", file, "get_a should call get_b", code);
    let file =
        "def get_a():\n    return 1\n«|\n\ndef get_c():\n    return 3\n»\n\nif __name__ == '__main__':\n    get_a()\n";
    check("a.py", file, "add get_c, like get_a", "def get_a():\n    return 0\ndef get_c():\n    return 3");
}

#[test]
fn a_method_joins_its_class() {
    check(
        "a.py",
        "class Bag:\n  def a(self):\n    pass\n«|\n  def size(self):\n    return 0\n»\n\nx = 1\n",
        "Bag needs size()",
        "def size(self):\n    return 0",
    );
    check(
        "a.js",
        "class Bag {\n  a() {}\n«|\n  size() {\n    return 0;\n  }\n»}\n",
        "Bag needs size()",
        "size() {\n  return 0;\n}",
    );
    check(
        "a.rs",
        "pub struct Bag;\nimpl Bag {\n    pub fn a(&self) {}\n«|\n    pub fn size(&self) {}\n»}\n",
        "Bag needs size()",
        "impl Bag {\n    fn size(&self) {}\n}",
    );
    check(
        "a.go",
        "package a\n\ntype Bag struct{}\n\nfunc (b Bag) A() {}\n«|\nfunc (b Bag) Size() {}\n»\nfunc z() {}\n",
        "Bag needs Size()",
        "func (b Bag) Size() {}",
    );
    check(
        "Bag.java",
        "class Bag {\n    void a() {}\n«|\n    int size() { return 0; }\n»}\n",
        "Bag needs size()",
        "class Solution {\n    int size() { return 0; }\n}",
    );
}

#[test]
fn a_field_that_a_change_needs_comes_with_it() {
    let file = "class Bag:\n    def __init__(self):\n        self.a = []\n«|        self.n = 0\n»\n    def put_in(self, x):\n        self.a.append(x)\n«|        self.n += 1\n»";
    check("a.py", file, "Bag should count calls of put_in", &file.replace(['«', '|', '»'], ""));
}

#[test]
fn imports_go_with_the_imports() {
    check(
        "a.py",
        "\"\"\"Doc.\"\"\"\nimport os\n«|import math\n»\ndef get_a():\n    return «3|math.pi»\n",
        "get_a",
        "import re\ndef get_a():\n    return math.pi",
    );
    check(
        "a.go",
        "package a\n\nimport (\n«\t\"fmt\"\n|»\t\"os\"\n«|\t\"strings\"\n»)\n\nvar o = os.Args\n\nfunc getA() string { return «fmt.Sprint|strings.ToUpper»(\"a\") }\n",
        "getA",
        "func getA() string { return strings.ToUpper(\"a\") }",
    );
    check(
        "a.c",
        "#include \"a.h\"\n«|#include <string.h>\n»\nint get_a(void) { return «0|strlen(\"a\")»; }\n",
        "get_a",
        "int get_a(void) { return strlen(\"a\"); }",
    );
    check("a.py", "def get_a(time):\n    return time.«hour|day»\n", "get_a", "def get_a(time):\n    return time.day");
}

#[test]
fn a_new_function_is_as_reachable_as_its_neighbours() {
    check(
        "a.js",
        "function a() {}\n«|\nfunction b() {}\n»\nmodule.exports = { a«|, b» };\n",
        "add b() to a.js",
        "function b() {}",
    );
    check("a.ts", "export function a() {}\n«|\nexport function b() {}\n»", "add b() to a.ts", "function b() {}");
    let files = [("a.c", "int a(void) { return 0; }\n"), ("a.h", "int a(void);\n")];
    assert_eq!(
        spliced(&files, "add b() to a.c", "int b(void) { return 1; }").unwrap()[1],
        "int a(void);\nint b(void);\n"
    );
    let made = new_file(&survey(&[("a.go", "package bank\n")], ""), "b.go", "package main\n\nfunc B() {}\n");
    assert_eq!(made.unwrap().files["b.go"], "package bank\n\nfunc B() {}\n");
}

#[test]
fn a_renaming_reaches_the_callers() {
    let files = [("a.py", "def old_f():\n    return 'old_f!'\n"), ("b.py", "from a import old_f\nold_f()\n")];
    let after = spliced(&files, "call old_f new_f", "def new_f():\n    return 'old_f!'");
    assert_eq!(after.unwrap(), ["def new_f():\n    return 'old_f!'\n", "from a import new_f\nnew_f()\n"]);
}

#[test]
fn scripts_and_other_files_are_rewritten_as_lines() {
    check("a.py", "# Greets.\nprint('«Hi|Bye»')\n", "a.py should say Bye", "print('Bye')\n");
    check("a.yaml", "port: «1|2»\nhost: a\n", "port 2 in a.yaml", "port: 2\nhost: a\n");
}

#[test]
fn code_that_is_no_use_is_a_miss() {
    let miss = |code| spliced(&[("a.py", "def get_a():\n    x = 'a'\n    return x\n")], "get_a", code).unwrap_err();
    assert_eq!(miss("def get_a():\n  x = \"a\"\n\n  return x"), Miss::Unchanged);
    assert_eq!(miss("print(get_a())"), Miss::Fragment);
    assert_eq!(miss("def get_a():\n    x = 'a'\n    # ... as before"), Miss::Unchanged);
    assert!(matches!(miss("def get_a(:\n    return 1"), Miss::Syntax(_)));
}

fn spoiled_code() -> impl proptest::strategy::Strategy<Value = String> {
    let samples = [
        "import os\n\n# é\ndef get_a(x):\n    \"\"\"Doc.\"\"\"\n    return 2  # two\n\nclass K:\n    def new_b(self):\n        pass\n",
        "use a::b;\n\n/// é\n#[inline]\npub fn get_a(x: u8) -> u8 {\n    // ...\n    2\n}\n\nimpl K {\n    fn new_b(&self) {}\n}\n",
        "import {b} from 'b';\n/* é */\nfunction get_a(x) {\n  return `${x}`;\n}\nnew_b() { this.c(); }\nconst N = 1;\n",
        "class K {\n  int get_a(int x) { return 'é'; }\n  static void new_b() {}\n}\n",
    ];
    let pieces =
        ["\n", "\n    ", "\t", " ", "é", "\"", "'", "#", "//", "/*", "{", "}", "(", ")", "...", "get_a", "kept", ";"];
    crate::fuzz::mutated(crate::fuzz::samples(&samples), &pieces)
}

proptest::proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn fuzz_no_reply_harms_a_definition_that_nobody_asked_about(code in spoiled_code()) {
        let files = [
            ("a.py", "def get_a(x):\n    # é\n    return 1\n\n\n", "def kept():\n    return 7\n"),
            ("a.rs", "fn get_a(x: u8) -> u8 {\n    1 // é\n}\n\n", "fn kept() -> u8 {\n    7\n}\n"),
            ("a.js", "function get_a(x) {\n\treturn 'é';\n}\n\n", "function kept() {\n\treturn 7;\n}\n"),
            ("K.java", "class K {\n  int get_a(int x) { return 1; }\n\n", "  int kept() { return 7; }\n"),
        ];
        for (path, asked, kept) in files {
            let file = [asked, kept, if path == "K.java" { "}\n" } else { "" }].concat();
            for request in ["get_a gives 2", "add new_b() beside get_a"] {
                for text in spliced(&[(path, &file)], request, &code).into_iter().flatten() {
                    assert!(text.contains(kept.trim_end()), "{text}");
                }
            }
        }
    }
}
