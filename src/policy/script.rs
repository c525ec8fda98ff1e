//! A shell command as the simple commands that it runs.

use tree_sitter::{Node, Parser};

/// Beyond these a command is not taken apart, and no rule allows it.
const LONGEST_BYTES: usize = 128 << 10;
const DEEPEST_QUOTING: usize = 4;
/// A nested command's text counts again at each level around it.
const MOST_READ_BYTES: usize = 16 * LONGEST_BYTES;

const PLAIN_KINDS: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "redirected_statement",
    "command",
    "command_name",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "&&",
    "||",
    ";",
    "|",
    "\"",
];
const HARMLESS_REDIRECTS: &[&str] = &["2>&1", ">&2", "1>&2", ">/dev/null", "2>/dev/null", "&>/dev/null", "</dev/null"];
/// Programs that run their arguments.
const WRAPPERS: &[&str] =
    &["env", "sudo", "xargs", "nohup", "time", "timeout", "nice", "command", "exec", "setsid", "stdbuf", "find"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "eval"];

#[derive(Debug, Default)]
pub struct Script {
    /// The words of each command that can be seen in it, however deep.
    pub commands: Vec<Vec<String>>,
    /// It runs those commands and does nothing else: no substitution, variable, redirection or control flow.
    pub plain: bool,
    read_bytes: usize,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        Self::parse_within(text, DEEPEST_QUOTING, 0)
    }

    /// If so, some of its commands went unseen.
    pub fn nests_too_deeply(&self) -> bool {
        self.read_bytes > MOST_READ_BYTES
    }

    fn parse_within(text: &str, depth: usize, read_bytes: usize) -> Self {
        let mut parser = Parser::new();
        let ready = text.len() <= LONGEST_BYTES && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let Some(tree) = ready.then(|| parser.parse(text, None)).flatten() else {
            return Self { read_bytes, ..Self::default() };
        };
        // The grammar and the shell disagree about these.
        let odd = ["\\\n", "\\ ", "\\\t"].iter().any(|escaped| text.contains(escaped))
            || text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
        let mut script = Self { commands: Vec::new(), plain: !odd && !tree.root_node().has_error(), read_bytes };
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop().filter(|_| !script.nests_too_deeply()) {
            let source = &text[node.byte_range()];
            if node.kind() == "file_redirect"
                && HARMLESS_REDIRECTS.contains(&source.replace("> ", ">").replace("< ", "<").as_str())
            {
                continue;
            }
            let expands = matches!(node.kind(), "word" | "string_content") && source.contains(['$', '`']);
            let reshapes = node.kind() == "word" && source.contains(['{', '\\', '\n']);
            script.plain &= PLAIN_KINDS.contains(&node.kind()) && !expands && !reshapes;
            if node.kind() == "command" {
                script.read_bytes += source.len();
                script.add(words(node, text), depth);
            }
            let children: Vec<_> = node.children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
        }
        script.plain &= !script.commands.is_empty() && !script.nests_too_deeply();
        script
    }

    fn add(&mut self, words: Vec<String>, depth: usize) {
        if depth > 0 && starts(&words).any(|start| SHELLS.contains(&program(&words[start]))) {
            for quoted in words.iter().skip(1).filter(|word| word.contains(' ')) {
                let inner = Self::parse_within(quoted, depth - 1, self.read_bytes);
                self.commands.extend(inner.commands);
                self.read_bytes = inner.read_bytes;
            }
        }
        self.commands.push(words);
    }

    /// Whether it may run `wanted`: by any path, through a wrapper, or with options in between.
    pub fn may_run(&self, wanted: &[impl AsRef<str>]) -> bool {
        let Some((first, rest)) = wanted.split_first() else { return true };
        self.commands.iter().any(|words| {
            let start = starts(words).find(|start| program(&words[*start]) == program(first.as_ref()));
            let mut later = start.map(|start| words[start + 1..].iter());
            later.as_mut().is_some_and(|later| rest.iter().all(|wanted| later.any(|word| word == wanted.as_ref())))
        })
    }
}

/// Where among a command's words a program's name may be.
fn starts(words: &[String]) -> std::ops::Range<usize> {
    let wraps = words.first().map(|word| program(word)).is_some_and(|name| WRAPPERS.contains(&name) || name == "eval");
    0..if wraps { words.len() } else { words.len().min(1) }
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn words(command: Node, text: &str) -> Vec<String> {
    let mut cursor = command.walk();
    let parts =
        command.child_by_field_name("name").into_iter().chain(command.children_by_field_name("argument", &mut cursor));
    let unquoted = |source: &str| shlex::split(source).map_or_else(|| source.into(), |pieces| pieces.join(" "));
    parts.map(|part| unquoted(&text[part.byte_range()])).collect()
}
