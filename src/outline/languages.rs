//! The table of languages: all that Assent knows of any one of them.

use std::path::Path;

use tree_sitter::{Parser, Tree};

use super::Kind::{self, *};
use super::LARGEST_SOURCE;

#[derive(Debug)]
pub struct Language {
    /// As it is written after a code fence.
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    /// Blocks are set off by indentation, and a string that opens one documents it.
    pub indented: bool,
    pub comment: &'static str,
    /// The word that begins a function, where one does.
    pub function: Option<&'static str>,
    /// The first line of what runs when a file is a program.
    pub entry: Option<&'static str>,
    /// Every function belongs to a class.
    pub only_methods: bool,
    /// A file must name its package, and may import nothing that it does not use.
    pub strict_imports: bool,
    /// How an import is written, with `{}` for the module.
    pub import: &'static str,
    /// Standard modules, each with the names that call for it. With none, its own last name before a dot does.
    pub modules: &'static [&'static str],
    /// Commands with `{file}`, `{stem}` and `{folder}`: one that finds what a parser cannot, and one that runs a test file.
    pub compile: Option<&'static str>,
    pub test: Option<&'static str>,
    grammar: fn() -> tree_sitter::Language,
    /// The nodes that are items.
    pub(super) items: &'static [(&'static str, Kind)],
    /// Nodes such as `export …`, which count as part of the item that they hold.
    pub(super) wrappers: &'static [&'static str],
    /// Nodes such as `#ifdef`, whose children may be items.
    pub(super) groups: &'static [&'static str],
}

pub static LANGUAGES: [Language; 8] = [
    Language {
        name: "python",
        extensions: &["py", "pyi"],
        indented: true,
        comment: "#",
        function: Some("def"),
        entry: Some("if __name__ == \"__main__\":"),
        import: "import {}",
        modules: &[
            "collections",
            "csv",
            "datetime",
            "functools",
            "itertools",
            "json",
            "math",
            "os",
            "random",
            "re",
            "string",
            "sys",
            "time",
        ],
        test: Some("python3 -B {file}"),
        grammar: || tree_sitter_python::LANGUAGE.into(),
        items: &[
            ("function_definition", Function),
            ("class_definition", Class),
            ("assignment", Value),
            ("type_alias_statement", Type),
            ("import_statement", Import),
            ("import_from_statement", Import),
            ("future_import_statement", Import),
        ],
        wrappers: &["decorated_definition", "expression_statement"],
        groups: &["if_statement", "elif_clause", "else_clause", "try_statement", "except_clause", "block"],
        ..TYPESCRIPT
    },
    Language {
        name: "rust",
        entry: Some("fn main() {"),
        function: Some("pub fn"),
        extensions: &["rs"],
        import: "use {};",
        modules: &[
            "std::collections::HashMap HashMap",
            "std::collections::HashSet HashSet",
            "std::collections::BTreeMap BTreeMap",
            "std::collections::VecDeque VecDeque",
            "std::fmt fmt",
        ],
        compile: Some(
            "rustc --edition 2021 --crate-type lib --emit metadata --error-format short --out-dir \"$(mktemp -d)\" {file}",
        ),
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        items: &[
            ("function_item", Function),
            ("macro_definition", Function),
            ("function_signature_item", Declaration),
            ("trait_item", Class),
            ("impl_item", Impl),
            ("mod_item", Module),
            ("struct_item", Type),
            ("enum_item", Type),
            ("union_item", Type),
            ("type_item", Type),
            ("const_item", Value),
            ("static_item", Value),
            ("use_declaration", Import),
            ("extern_crate_declaration", Import),
        ],
        wrappers: &[],
        groups: &["foreign_mod_item", "declaration_list"],
        ..TYPESCRIPT
    },
    Language {
        name: "javascript",
        extensions: &["js", "mjs", "cjs", "jsx"],
        test: Some("node {file}"),
        grammar: || tree_sitter_javascript::LANGUAGE.into(),
        ..TYPESCRIPT
    },
    TYPESCRIPT,
    Language {
        name: "tsx",
        extensions: &["tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        ..TYPESCRIPT
    },
    Language {
        name: "go",
        entry: Some("func main() {"),
        function: Some("func"),
        extensions: &["go"],
        strict_imports: true,
        import: "import \"{}\"",
        modules: &[
            "bufio",
            "bytes",
            "errors",
            "fmt",
            "math",
            "os",
            "regexp",
            "slices",
            "sort",
            "strconv",
            "strings",
            "time",
            "unicode",
            "unicode/utf8",
        ],
        compile: Some("go vet {folder}/*.go"),
        test: Some("go test {folder}/*.go"),
        grammar: || tree_sitter_go::LANGUAGE.into(),
        items: &[
            ("function_declaration", Function),
            ("method_declaration", Function),
            ("type_spec", Type),
            ("type_alias", Type),
            ("const_spec", Value),
            ("var_spec", Value),
            ("import_declaration", Import),
            ("package_clause", Package),
        ],
        wrappers: &["type_declaration", "const_declaration", "var_declaration"],
        groups: &["type_declaration", "const_declaration", "var_declaration", "var_spec_list"],
        ..TYPESCRIPT
    },
    Language {
        name: "c",
        entry: Some("int main(void) {"),
        function: None,
        extensions: &["c", "h"],
        import: "#include <{}>",
        modules: &[
            "ctype.h isalnum isalpha isdigit islower isspace isupper tolower toupper",
            "limits.h INT_MAX INT_MIN",
            "math.h ceil fabs floor pow sqrt",
            "stdbool.h bool false true",
            "stddef.h NULL size_t",
            "stdio.h fprintf printf puts scanf snprintf sprintf",
            "stdlib.h abs atoi calloc exit free malloc qsort realloc strtol",
            "string.h memcpy memset strcat strchr strcmp strcpy strlen strncmp strncpy strstr",
        ],
        compile: Some("cc -fsyntax-only -Werror=implicit-function-declaration -I. -Iinclude {file}"),
        grammar: || tree_sitter_c::LANGUAGE.into(),
        items: &[
            ("function_definition", Function),
            ("preproc_function_def", Function),
            ("struct_specifier", Type),
            ("enum_specifier", Type),
            ("union_specifier", Type),
            ("type_definition", Type),
            ("declaration", Value),
            ("preproc_def", Value),
            ("preproc_include", Import),
        ],
        wrappers: &[],
        groups: &[
            "preproc_if",
            "preproc_ifdef",
            "preproc_elif",
            "preproc_else",
            "linkage_specification",
            "declaration_list",
        ],
        ..TYPESCRIPT
    },
    Language {
        name: "java",
        entry: None,
        function: None,
        extensions: &["java"],
        only_methods: true,
        import: "import {};",
        modules: &[
            "java.util.ArrayList ArrayList",
            "java.util.Arrays",
            "java.util.Collections",
            "java.util.HashMap HashMap",
            "java.util.HashSet HashSet",
            "java.util.List List",
            "java.util.Map Map",
            "java.util.Objects",
            "java.util.Set Set",
            "java.util.stream.Collectors",
        ],
        compile: Some("javac -d \"$(mktemp -d)\" -sourcepath {folder}:.:src:src/main/java {file}"),
        test: Some("out=$(mktemp -d) && javac -d \"$out\" -sourcepath {folder} {file} && java -ea -cp \"$out\" {stem}"),
        grammar: || tree_sitter_java::LANGUAGE.into(),
        items: &[
            ("method_declaration", Function),
            ("constructor_declaration", Function),
            ("class_declaration", Class),
            ("interface_declaration", Class),
            ("enum_declaration", Class),
            ("record_declaration", Class),
            ("annotation_type_declaration", Type),
            ("field_declaration", Value),
            ("constant_declaration", Value),
            ("local_variable_declaration", Value),
            ("import_declaration", Import),
            ("package_declaration", Package),
        ],
        wrappers: &[],
        groups: &["enum_body_declarations"],
        ..TYPESCRIPT
    },
];

/// Also what the others have where they say nothing.
const TYPESCRIPT: Language = Language {
    name: "typescript",
    extensions: &["ts", "mts", "cts"],
    indented: false,
    comment: "//",
    function: Some("function"),
    entry: Some("// Run it."),
    only_methods: false,
    strict_imports: false,
    import: "",
    modules: &[],
    compile: None,
    test: None,
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    items: &[
        ("function_declaration", Function),
        ("generator_function_declaration", Function),
        ("method_definition", Function),
        ("function_signature", Declaration),
        ("method_signature", Declaration),
        ("abstract_method_signature", Declaration),
        ("class_declaration", Class),
        ("abstract_class_declaration", Class),
        ("internal_module", Module),
        ("interface_declaration", Type),
        ("type_alias_declaration", Type),
        ("enum_declaration", Type),
        ("variable_declarator", Value),
        ("assignment_expression", Value),
        ("field_definition", Value),
        ("public_field_definition", Value),
        ("import_statement", Import),
    ],
    wrappers: &[
        "export_statement",
        "ambient_declaration",
        "lexical_declaration",
        "variable_declaration",
        "expression_statement",
    ],
    groups: &["export_statement", "lexical_declaration", "variable_declaration"],
};

impl Language {
    pub fn of(path: impl AsRef<Path>) -> Option<&'static Self> {
        let extension = path.as_ref().extension()?;
        LANGUAGES.iter().find(|language| language.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    pub(super) fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).expect("a grammar that this tree-sitter reads");
        (text.len() <= LARGEST_SOURCE).then(|| parser.parse(text, None))?
    }
}
