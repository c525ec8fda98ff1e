//! Rulings for each mode, rule and kind of command.

use Ruling::{Allow, Ask, AskPerson, Deny};

use super::*;
use crate::config::{ApprovalPolicy, parse_yaml};
use crate::protocol::FileChange;

fn proposal(tool: &str, tier: u8, action: Action) -> Proposal {
    let (id, call, title, arguments) = Default::default();
    Proposal { id, call, tool: tool.into(), tier, title, arguments, action, warning: None }
}

fn command(text: &str) -> Proposal {
    proposal("shell_run", 2, Action::Command { command: text.into(), grant: Grant::default() })
}

fn edit(paths: &[&str]) -> Proposal {
    let file = |path: &&str| FileChange { path: path.into(), after: Some(String::new()), ..FileChange::default() };
    proposal("fs_apply_patch", 1, Action::Change { files: paths.iter().map(file).collect() })
}

fn with(policies: Vec<ApprovalPolicy>) -> Situation {
    let rules = policies.into_iter().map(|policy| Rule { source: "rule".into(), policy }).collect();
    Situation { workspace: "/w".into(), rules, confined: true, ..Situation::default() }
}

fn under(yaml: &str) -> Situation {
    with(parse_yaml(yaml).unwrap())
}

#[track_caller]
fn check(situation: &Situation, expected: Ruling, commands: &[&str]) {
    for text in commands {
        assert_eq!(judge(&command(text), situation).ruling, expected, "{text}");
    }
}

#[test]
fn each_mode_lets_its_share_through() {
    let external = Action::External { detail: String::new(), fingerprint: String::new(), grant: Grant::default() };
    let read = proposal("fs_read_file", 0, Action::Read { paths: vec!["/w/a".into()] });
    let proposals = [read, edit(&["/w/a"]), command("make"), proposal("web_fetch", 2, external)];
    for (mode, yes, expected) in [
        (Mode::Ask, false, [Allow, Ask, Ask, Ask]),
        (Mode::Edits, false, [Allow, Allow, Ask, Ask]),
        (Mode::Auto, false, [Allow, Allow, Allow, Ask]),
        (Mode::Ask, true, [Allow; 4]),
        (Mode::Plan, true, [Allow, Deny, Deny, Deny]),
    ] {
        let situation = Situation { mode, yes, ..under("") };
        assert_eq!(proposals.each_ref().map(|proposal| judge(proposal, &situation).ruling), expected, "{mode}");
    }
}

#[test]
fn only_plainly_reading_commands_go_unasked() {
    let reading =
        ["ls -la src", "git status", "git log -5 | head", "cd a && grep -rn 'a\\|b' . 2>/dev/null", "ls *.rs"];
    check(&under(""), Allow, &reading);
    check(&Situation { confined: false, mode: Mode::Auto, ..under("") }, Ask, &reading);
    check(&under("- {tool_pattern: fs_*, conditions: {path: {startswith: /w/private}}}"), Ask, &reading);
    let others = [
        "find . -delete",
        "find . -de''lete",
        "find . -{delete,print}",
        "git -c core.pager=evil log",
        "git diff --out=x",
        "git branch new",
        "./cat a",
        "ls $(rm a)",
        "ls \"`rm a`\"",
        "ls; rm a",
        "ls\nrm a",
        "ls & rm a",
        "cat a > b",
        "cat a >/dev/null b",
        "cat <(rm a)",
        "PATH=. ls",
        "sort -uo a b",
        "sed -n 1p -i a",
        "rg --pre=sh a",
        "ls (",
        "",
    ];
    check(&under(""), Ask, &others);
}

#[test]
fn deny_beats_ask_which_beats_allow() {
    let situation = under(
        "- {tool_pattern: '*', auto_approve: true}
- {tool_pattern: shell_run, auto_approve: false, conditions: {command: {startswith: git}}}
- {tool_pattern: shell_*, deny: true, conditions: {command: {startswith: [git push, rm]}}}",
    );
    check(&situation, Allow, &["make", "echo rm"]);
    check(&situation, Ask, &["git status"]);
    let denied = ["git push", "git -C a push", "make && /bin/rm a", "echo $(rm a)", "env A=1 rm a", "sh -c 'git push'"];
    check(&Situation { yes: true, typed: true, ..situation.clone() }, Deny, &denied);
    let rule = judge(&command("rm a"), &situation).rule;
    assert_eq!(rule, "rule: deny shell_* for `git push …` or `rm …`");
}

#[test]
fn paths_match_by_component_and_all_must_be_allowed() {
    let situation = under("- {tool_pattern: fs_*, auto_approve: true, conditions: {path: {startswith: /w/src}}}");
    let ruling = |paths| judge(&edit(paths), &situation).ruling;
    assert_eq!([ruling(&["/w/src/a"]), ruling(&["/w/src2/a"]), ruling(&["/w/src/a", "/w/b"])], [Allow, Ask, Ask]);
}

#[test]
fn always_saves_a_narrow_rule() {
    let after = |text| with(Vec::from_iter(always(&command(text), "/w".as_ref())));
    let status = Situation { confined: false, ..after("git status") };
    check(&status, Allow, &["git status", "git status --short"]);
    check(&status, Ask, &["git push", "git status; rm x", "git status > x", "git status $(rm x)", "git statusx"]);
    check(&after("cargo test a"), Allow, &["cargo test b 2>&1 | tail -5"]);
    check(&after("rm a"), Ask, &["rm a b", "rm b"]);
    check(&after("make > log"), Allow, &["make > log"]);
    let shown = |proposal| judge(&proposal, &under("")).always.unwrap();
    assert_eq!(shown(command("cargo test a")), "allow shell_run for `cargo test …`, in this workspace");
    assert_eq!(shown(edit(&["/w/src/a", "/w/b"])), "allow fs_apply_patch within ./b, ./src, in this workspace");
}

#[test]
fn nothing_but_a_person_widens_the_sandbox() {
    let action = Action::Command { command: "ls".into(), grant: Grant { network: true, ..Grant::default() } };
    let wider = proposal("shell_run", 2, action);
    let situation = Situation { yes: true, mode: Mode::Auto, ..under("- {tool_pattern: '*', auto_approve: true}") };
    let verdict = judge(&wider, &situation);
    assert_eq!((verdict.ruling, &verdict.always), (AskPerson, &None));
    assert!(approve(&wider, &verdict, None).is_none());
    assert!(approve(&wider, &verdict, Some(Review::default())).is_some());
    assert!(approve(&wider, &Verdict { ruling: Deny, ..verdict }, Some(Review::default())).is_none());
}

#[test]
fn a_saved_approval_ends_when_the_tool_changes() {
    let skill = |fingerprint: &str| {
        let grant = Grant { network: true, ..Grant::default() };
        proposal("deploy", 2, Action::External { detail: String::new(), fingerprint: fingerprint.into(), grant })
    };
    let situation = with(Vec::from_iter(always(&skill("one"), "/w".as_ref())));
    assert_eq!(["one", "two"].map(|print| judge(&skill(print), &situation).ruling), [Allow, AskPerson]);
}

fn spoiled_commands() -> impl proptest::strategy::Strategy<Value = String> {
    let samples = ["qq x 'y z' \"w\"", "qq -x && qz y | qq 2>&1; qz", "qq x >/dev/null\nqz \"a\"'b'c"];
    let pieces = [
        " ", "\n", "\t", ";", "&", "|", "'", "\"", "\\", "$", "`", "(", ")", "{", "}", "<", ">", "#", "=", "!", "[",
        "]", "*", "qq", "$(qz)", "2", "é",
    ];
    crate::fuzz::mutated(crate::fuzz::samples(&samples), &pieces)
}

proptest::proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    /// With no program on its path, the real shell only reports what it would have run.
    #[test]
    fn fuzz_bash_does_no_more_with_a_plain_command_than_was_seen(text in spoiled_commands()) {
        let script = Script::parse(&text);
        if script.plain && script.commands.iter().all(|words| words[0].starts_with('q') && !words[0].contains('/')) {
            let folder = tempfile::tempdir().unwrap();
            let report = r#"exec 3>&1; command_not_found_handle() { printf '%s\n' "${*//$'\n'/ }" >&3; }; eval "$1""#;
            let mut bash = std::process::Command::new("/bin/bash");
            bash.args(["-c", report, "bash", &text]).env_clear().env("PATH", "/nowhere").env("HOME", "~");
            let ran = bash.current_dir(&folder).output().unwrap();
            let seen: Vec<_> = script.commands.iter().map(|words| words.join(" ").replace('\n', " ")).collect();
            for command in String::from_utf8_lossy(&ran.stdout).lines() {
                assert!(seen.iter().any(|seen| seen == command), "{command:?} is not among {seen:?}");
            }
            assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        }
    }
}
