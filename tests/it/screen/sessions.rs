//! The real binary in a pseudo-terminal, with its real server.

use rustix::process::Signal;
use serde_json::json;

use super::Terminal;
use crate::harness::{Scene, Scripted, ScriptedModel, call, eventually, say};

const SIZE: (u16, u16) = (160, 48);
const WAITING: &str = "Tab review the proposal";

fn creating_hello() -> Scene {
    Scene::new([
        call("fs_write_file", json!({"path": "hello.py", "content": "print('Hello')\n"})),
        say("It is there now."),
    ])
}

#[test]
fn ask_review_approve_quit_and_resume() {
    let scene = creating_hello();
    let mut terminal = Terminal::open(&scene, &[], SIZE);
    for title in ["Conversation", "Diff", "Timeline", "Memory", "Audit", ScriptedModel::NAME] {
        terminal.wait_for(title);
    }
    terminal.write("Create hello.py\r").wait_for(WAITING).wait_for("+ print('Hello')");
    assert!(!scene.project.join("hello.py").exists());
    terminal.write("\ty").wait_for("It is there now.").wait_for("chain intact").wait_for("Type a message");
    assert_eq!(scene.read("hello.py"), "print('Hello')\n");
    terminal.write("half a thought\x04");
    assert!(terminal.exit().success() && terminal.is_restored());

    let terminal = Terminal::open(&scene, &["--continue"], SIZE);
    terminal.wait_for("It is there now.").wait_for("› half a thought").wait_for("4 outcome");
    terminal
        .write("\x15\x1b[A")
        .wait_until("the earlier prompt", |screen| screen.contents().matches("› Create hello.py").count() == 2);
}

#[test]
fn esc_really_ends_the_request() {
    let scene = Scene::new([Scripted::Stall("Let me see".into())]);
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal.write("think\r").wait_for("Let me see").write("\x1b").wait_for("Stopped.");
    eventually("the model's connection closes", || scene.model.hang_ups() == 1);
}

#[test]
fn a_signal_leaves_the_terminal_usable() {
    let scene = Scene::new([]);
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let mut terminal = Terminal::open(&scene, &[], (80, 24));
        terminal.wait_for(ScriptedModel::NAME).signal(signal);
        terminal.exit();
        assert!(terminal.is_restored(), "{signal:?}");
    }
}

#[test]
fn a_proposal_outlives_the_server_and_the_first_decision_counts() {
    let scene = creating_hello();
    let first = Terminal::open(&scene, &[], SIZE);
    first.write("Create hello.py\r").wait_for(WAITING);
    let second = Terminal::open(&scene, &["--continue"], SIZE);
    second.wait_for(WAITING);
    let pid = || scene.json(&["server", "status"])["pid"].as_i64();
    let crashed = pid().unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_raw(crashed as i32).unwrap(), Signal::KILL).unwrap();
    eventually("the screens bring a server back", || {
        scene.assent(&["server", "status", "--json"]).code == 0 && pid().is_some_and(|pid| pid != crashed)
    });
    second.write("\tnuse tabs\r").wait_for("It is there now.");
    first.wait_for("rejected").wait_for("It is there now.").wait_until_gone(WAITING);
    assert!(scene.model.last_heard().contains("use tabs") && !scene.project.join("hello.py").exists());
}

#[test]
fn a_hunk_is_amended_in_the_users_editor() {
    let mut scene = creating_hello();
    scene.env.push(("EDITOR".into(), "printf 'print(42)\\n' >".into()));
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal
        .write("Create hello.py\r")
        .wait_for(WAITING)
        .write("\tE")
        .wait_for("+ print(42)")
        .write("y")
        .wait_for("It is there now.");
    assert_eq!(scene.read("hello.py"), "print(42)\n");
}

#[test]
fn files_complete_citations_open_and_replies_are_copied() {
    let scene = Scene::new([say("See notes/plan.md:70")]);
    scene.write("notes/plan.md", (1..100).map(|number| format!("step {number};\n")).collect::<String>());
    scene.write(".gitignore", "plain.log\n");
    scene.write("plain.log", "");
    let terminal = Terminal::open(&scene, &[], SIZE);
    assert!(!terminal.write("read @pla").wait_for("@notes/plan.md").text().contains("plain.log"));
    terminal.write("\t\r").wait_for("See notes/plan.md:70").wait_for("Type a message");
    terminal.write("/copy\r").wait_for("Copied").write("\x0f").wait_for("70 ▸ step 70;");
    assert!(terminal.written().contains("\x1b]52;c;U2VlIG5vdGVzL3BsYW4ubWQ6NzA="));
}

#[test]
fn settings_and_the_theme_are_saved_beside_the_comments() {
    let scene = Scene::new([]);
    scene.configure("# mine\nagent:\n  max_steps: 7 # few\nscreen:\n  keys:\n    settings: [ctrl+b]\n");
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal
        .write("\x02")
        .wait_for("Step limit")
        .write("\x1b[A\x1b[Z\x1b[Z\x15many\r")
        .wait_for("Step limit must be a number");
    terminal
        .write("\x1512\t\t\t\t\t")
        .wait_until("the server's models", |screen| screen.contents().matches("‹ ›").count() == 3);
    terminal.write("\x1b[C\r").wait_for("Saved").write("/theme light\r");
    let saved = || scene.read(scene.home.join("config.yaml"));
    eventually("the theme is saved", || saved().contains("light"));
    assert!(
        saved().contains("# mine\nagent:\n  max_steps: 12 # few") && saved().contains(ScriptedModel::NAME),
        "{}",
        saved()
    );
}

#[test]
fn the_thread_picker_marks_and_opens_a_waiting_thread() {
    let scene = creating_hello();
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal.write("Create hello.py\r").wait_for(WAITING).write("/new\r").wait_until_gone("hello.py");
    terminal.write("\x14").wait_for("● Create hello.py").write("crhel\r").wait_for(WAITING);
}

#[test]
fn floods_of_input_and_resizing_are_survived() {
    let scene = Scene::new([say("\x1b[31mred\x1b]0;owned\x07")]);
    let terminal = Terminal::open(&scene, &[], (20, 5));
    terminal.paste(&"0123456789abcde\n".repeat(1 << 16));
    (0..100).for_each(|step| terminal.resize((10 + step * 7 % 190, 3 + step % 50)));
    terminal.resize(SIZE);
    terminal
        .wait_for("65536 lines")
        .write("\x15")
        .write(&"a ".repeat(1500))
        .write("end\r")
        .wait_for("␛[31mred␛]0;owned␇");
    assert!(!terminal.written().contains("\x1b]0;"));
}

#[test]
fn a_broken_configuration_is_explained_and_the_prompt_kept() {
    let scene = Scene::new([say("Now it works.")]);
    scene.configure("agnet: {}\n");
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal.wait_for("agnet").write("hello there\r").wait_until("the prompt to come back", |screen| {
        screen.contents().lines().rev().take(4).any(|row| row.contains("› hello there"))
    });
    scene.configure("");
    terminal.wait_for("Enter send").write("\r").wait_for("Now it works.");
}

#[test]
fn a_paste_that_the_terminal_does_not_mark_is_not_sent_line_by_line() {
    let scene = Scene::new([say("All of it.")]);
    let terminal = Terminal::open(&scene, &[], SIZE);
    let lines: String = (1..=100).map(|number| format!("line {number};\r")).collect();
    terminal.write(&lines).wait_for("line 100;").write("\r").wait_for("All of it.");
    assert!(scene.model.last_heard().contains(lines.replace('\r', "\n").trim()));
}

#[test]
fn changes_are_summed_undone_and_redone() {
    let edit = |old: &str, new: &str| call("fs_edit_file", json!({"path": "a.txt", "old": old, "new": new}));
    let scene = Scene::new([edit("one", "two"), edit("two", "three"), say("Edited twice.")]);
    scene.write("a.txt", "one\n");
    let terminal = Terminal::open(&scene, &["--mode", "edits"], SIZE);
    terminal
        .write("edit\r")
        .wait_for("Edited twice.")
        .wait_for("Type a message")
        .write("/diff\r")
        .wait_for("Diff · turn 1");
    terminal.wait_for("- one").wait_for("+ three").write("\x1b").wait_until_gone("Diff · turn 1");
    terminal.write("/undo\r").wait_for("Change 1 file?").wait_for("+ one").write("y").wait_for("Took back changes");
    eventually("the change is gone", || scene.read("a.txt") == "one\n");
    terminal.write("/redo\r").wait_for("Change 1 file?").write("y");
    eventually("the change is back", || scene.read("a.txt") == "three\n");
}

#[test]
fn typing_never_trusts_a_project() {
    let scene = Scene::new([]);
    scene.write(".assent/config.yaml", "agent:\n  mode: auto\n");
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal.wait_for("mode: auto").write("yes").wait_for("› yes").wait_for("is ignored").wait_for("· ask ·");
    terminal.write("\x15/trust\r").wait_for("mode: auto").write("\x19").wait_for("is trusted").wait_for("· auto ·");
}

/// The binary has no way to panic on request, so this test runs itself as the program in the terminal.
#[test]
fn a_panic_leaves_the_terminal_usable() {
    const INSIDE: &str = "ASSENT_TEST_PANIC";
    if std::env::var_os(INSIDE).is_some() {
        std::thread::spawn(|| {
            eventually("the screen starts", || crossterm::terminal::is_raw_mode_enabled().unwrap());
            std::thread::sleep(std::time::Duration::from_millis(200));
            panic!("on purpose");
        });
        // No socket can be made there, so no server is started.
        let screen = assent::tui::run(
            assent::config::Paths::under("/dev/null".as_ref()),
            Default::default(),
            assent::tui::Opening::Chat,
        );
        return tokio::runtime::Runtime::new().unwrap().block_on(screen).unwrap();
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["a_panic_leaves_the_terminal_usable", "--nocapture"]).env(INSIDE, "1").env("RUST_BACKTRACE", "0");
    let mut terminal = Terminal::run(command, (80, 24));
    assert_eq!(terminal.exit().code(), Some(101));
    assert!(
        terminal.is_restored() && terminal.written().contains("Conversation") && terminal.text().contains("on purpose")
    );
}

#[test]
fn a_thread_goes_on_with_the_model_that_it_was_given() {
    let (mut scene, chosen) = (Scene::new([]), ScriptedModel::start([say("One."), say("Two."), say("Three.")]));
    scene.ok(&["run", "--base-url", &chosen.url, "first"]);
    assert_eq!(scene.ok(&["run", "--continue", "second"]).trim(), "Two.");
    let terminal = Terminal::open(&scene, &["--continue"], SIZE);
    terminal.wait_for("Two.").write("third\r").wait_for("Three.");
    assert!(scene.model.all_requests().is_empty());
    assert_eq!(scene.ok(&["run", "--continue", "--provider", "ollama", "fourth"]).trim(), "Done.");
    assert_eq!(chosen.requests().len(), 3);

    // With no default model to be found, there is still nothing to set up.
    scene.ok(&["run", "--base-url", &chosen.url, "fifth"]);
    let (nowhere, _kept) = crate::models::stub::closed_port();
    scene.env.push(("OLLAMA_HOST".into(), nowhere));
    let terminal = Terminal::open(&scene, &["--continue"], SIZE);
    assert!(!terminal.wait_for("› fifth").wait_for(ScriptedModel::NAME).text().contains("assent setup"));
}

#[test]
fn the_mode_and_the_model_are_chosen_and_the_cost_adds_up() {
    let scene = creating_hello();
    scene.configure("providers: [{name: ollama, prices: {input: 1000, output: 0}}]");
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal.wait_for("$0.0000").write("/model absent\r").wait_for("absent").wait_for(ScriptedModel::NAME);
    terminal.write("/model\r").wait_for("Model for this session").write("\r").wait_until_gone("Model for this session");
    terminal.write("/mode\r").wait_for("Let file changes through").write("edits\r").wait_for("· edits ·");
    terminal.write("Create hello.py\r").wait_for("It is there now.").wait_for("$0.2400");
    assert_eq!(scene.read("hello.py"), "print('Hello')\n");
}

#[test]
fn the_timeline_sums_and_undoes_a_call_and_the_picker_deletes_its_thread() {
    let scene = creating_hello();
    let terminal = Terminal::open(&scene, &["--mode", "edits"], SIZE);
    terminal.write("Create hello.py\r").wait_for("It is there now.").wait_for("Type a message");
    terminal.write("\x1b3").wait_for("the turn's diff").write("d").wait_for("Diff · turn 1");
    terminal.write("\x1b3").wait_for("the turn's diff").write("u").wait_for("Change 1 file?").write("y");
    eventually("the file is gone", || !scene.project.join("hello.py").exists());
    terminal.wait_for("Took back").write("\x14").wait_for("1 turn").write("\x18").wait_for("Delete this thread?");
    terminal.write("y").wait_for("Each conversation will be listed here.").wait_until_gone("It is there now.");
    assert_eq!(scene.json(&["threads", "list"]), json!([]));
}

#[test]
fn the_wheel_scrolls_and_a_click_opens_a_citation() {
    let filler: String = (1..80).map(|number| format!("filler {number};\n\n")).collect();
    let scene = Scene::new([say(&format!("See plan.md:2\n\n{filler}"))]);
    scene.write("plan.md", "one\ntwo\n");
    let terminal = Terminal::open(&scene, &[], SIZE);
    terminal.write("where?\r").wait_for("filler 79;").wait_for("Type a message");
    terminal.write(&"\x1b[<64;10;10M".repeat(60)).wait_for("See plan.md:2");
    let row = terminal.text().lines().position(|row| row.contains("See plan.md:2")).unwrap() + 1;
    terminal.write(&format!("\x1b[<0;10;{row}M\x1b[<0;10;{row}m")).wait_for("2 ▸ two");
}
