//! What a weak model is sent. Examples teach it to begin a change with a code fence and an answer with a word,
//! so its first token says which the user wanted.

use crate::agent::code::fence::FENCE;
use crate::agent::history::{self, View};
use crate::agent::{Brief, progress};
use crate::model::{ChatRequest, Message};
use crate::protocol::{AttachmentKind, Drive, Entry, Event, Reply};
use crate::text::one_line;

const RULES: &str = "When the user wants code written, changed or fixed, reply with one code block holding only \
    the new or changed definitions. When the user asks for information, answer in words.";

const EXAMPLES: [(&str, &str); 10] = [
    (
        "Make a script count.py that counts up to its argument",
        "```python\nimport sys\n\nfor n in range(int(sys.argv[1])):\n    print(n + 1)\n```",
    ),
    (
        "In draw, the border should be 2 wide\n\nChange this line:\n```python\nbox = Frame(size, border=1)\n```",
        "```python\nbox = Frame(size, border=2)\n```",
    ),
    (
        "label must end with a colon\n\nChange this line:\n```python\nreturn self.name\n```",
        "```python\nreturn self.name + ':'\n```",
    ),
    (
        "two.py is a new file, so it needs all of its code.\n\nCreate two.py that shows the number two",
        "```python\nprint(2)\n```",
    ),
    (
        "shapes.py:\n```python\ndef perimeter(w, h):\n    return w + h\n```\n\nWhat does perimeter return?",
        "It returns the sum of `w` and `h`.",
    ),
    ("perimeter is only half of what it should be", "```python\ndef perimeter(w, h):\n    return 2 * (w + h)\n```"),
    ("Show me how to use it.", "Like this: `perimeter(2, 3)`."),
    ("Could you add one for the area?", "```python\ndef area(w, h):\n    return w * h\n```"),
    ("Why does pytest fail?", "Because `area` rejects no negative sides."),
    ("pytest still fails", "```python\ndef area(w, h):\n    return max(w, 0) * max(h, 0)\n```"),
];

const LABEL_RULES: &str = "Say what each message from a programmer calls for. \
    explain: it asks to know or see something. edit: it reports a problem or wants something changed.";

const LABELLED: [(&str, &str); 9] = [
    ("show me parse_row", "explain"),
    ("parse_row skips the last cell", "edit"),
    ("Why does the build fail?", "explain"),
    ("npm test fails.", "edit"),
    ("Can Table get a sort method?", "edit"),
    ("describe the error from the linter", "explain"),
    ("the cache should keep more entries", "edit"),
    ("how do I use the cache", "explain"),
    ("Write a script that counts rows", "edit"),
];

fn exchanges<'a>(examples: &'a [(&str, &str)]) -> impl Iterator<Item = Message> + 'a {
    examples.iter().flat_map(|&(said, text)| {
        let reply =
            Message::Assistant { text: text.into(), thinking: String::new(), signature: None, calls: Vec::new() };
        [Message::User(said.into()), reply]
    })
}

pub fn request(brief: &Brief, journal: &[Entry]) -> ChatRequest {
    let history = history::messages(&last_attempts(journal), View::of(brief));
    let system = format!("{}\n{RULES}", brief.introduction());
    ChatRequest { system, messages: exchanges(&EXAMPLES).chain(history).collect(), ..ChatRequest::default() }
}

/// The journal without calls and failed attempts: a small model that sees its mistake makes it again.
fn last_attempts(journal: &[Entry]) -> Vec<Entry> {
    let (mut kept, mut is_superseded, mut has_code) = (Vec::new(), false, false);
    for entry in journal.iter().rev() {
        let event = match &entry.event {
            Event::Nudged { .. } if std::mem::replace(&mut is_superseded, true) => continue,
            Event::Replied(reply) if is_superseded || reply.text.is_empty() => continue,
            Event::Replied(reply) => Event::Replied(Reply { calls: Vec::new(), ..reply.clone() }),
            Event::Attached(it) if it.kind == AttachmentKind::Code && std::mem::replace(&mut has_code, true) => {
                continue;
            }
            Event::Attached(it) if history::SCENERY.contains(&it.label.as_str()) => continue,
            Event::Proposed { .. } => continue,
            Event::Configured(setup) if setup.drive == Drive::Guided => {
                is_superseded = true;
                entry.event.clone()
            }
            event => event.clone(),
        };
        if progress::said(entry).is_some() {
            (is_superseded, has_code) = (false, false);
        }
        kept.push(Entry { event, seq: entry.seq, turn: entry.turn, time: entry.time });
    }
    kept.reverse();
    kept
}

/// A second opinion on whether the user wants a change: would the model answer these words alone with code?
pub fn bare(brief: &Brief, words: &str) -> ChatRequest {
    alone(brief, one_line(words, 600))
}

/// One message after the examples, which the server has in its cache.
pub fn alone(brief: &Brief, message: String) -> ChatRequest {
    let mut alone = request(brief, &[]);
    alone.messages.push(Message::User(message));
    ChatRequest { temperature: Some(0.0), ..alone }
}

/// A warier opinion than [`bare`], for where code may be wanted only to look at.
pub fn label(words: &str) -> ChatRequest {
    let messages = exchanges(&LABELLED).chain([Message::User(one_line(words, 600))]).collect();
    ChatRequest { system: LABEL_RULES.into(), messages, temperature: Some(0.0), ..ChatRequest::default() }
}

/// Warier still than [`label`]. It is begun for the model after the usual examples, so they stay in the server's cache.
pub fn label_in_passing(brief: &Brief, words: &str) -> ChatRequest {
    let sorted: String =
        LABELLED.iter().map(|(said, label)| format!("Message: {said}\nCalls for: {label}\n\n")).collect();
    let prefill = format!("{LABEL_RULES}\n\n{sorted}Message: {}\nCalls for:", one_line(words, 600));
    ChatRequest { prefill: Some(prefill), ..alone(brief, "Sort some messages.".into()) }
}

pub fn is_for_change(opinion: &str) -> bool {
    let opinion = opinion.trim_start().to_lowercase();
    opinion.starts_with(FENCE) || opinion.starts_with("edit")
}

/// Whether a reply has gone past its code, or round in circles.
pub fn has_overrun(text: &str) -> bool {
    const LONGEST_PERIOD: usize = 6;
    const REPEATS: usize = 5;

    let after_code =
        text.trim_start().strip_prefix(FENCE).filter(|it| !it.starts_with(['m', '`'])).map(|it| it.split("\n```"));
    let is_explaining = after_code.is_some_and(|parts| {
        let mut between = parts.skip(1).step_by(2);
        between.any(|part| {
            part.split_once('\n').is_some_and(|(fence, after)| fence.is_empty() && after.contains(char::is_alphabetic))
        })
    });
    let filled = text.lines().rev().map(str::trim).filter(|line| line.len() > 3);
    let last: Vec<&str> = filled.take(LONGEST_PERIOD * REPEATS + 1).collect();
    let repeats = |period: usize| {
        last.len() > period * REPEATS && last.chunks(period).take(REPEATS).all(|it| it == &last[..period])
    };
    is_explaining || text.ends_with('\n') && (1..=LONGEST_PERIOD).any(repeats)
}
