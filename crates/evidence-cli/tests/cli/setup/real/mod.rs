//! The real agents, each in a home of its own, with no network but loopback.
#![cfg(target_os = "linux")]

mod drive;
mod install;
mod model;

use std::process::Command;

use agent_homes::Agent;

use self::model::{
    FIRST_COMMAND, FIRST_PROMPT, LAST_REPLY, SECOND_COMMAND, SECOND_PROMPT, SUBAGENT_COMMAND,
};
use super::{evidence, listed, repository};
use crate::scene::{Ran, Scene, eventually};

const ISOLATED: &str = "EVIDENCE_TEST_IS_ISOLATED";

macro_rules! agents {
    ($($test:ident: $agent:ident,)*) => {$(
        #[test]
        #[ignore = "needs npm, Node.js 22.19 or micromamba, git, unshare and ip"]
        fn $test() {
            match std::env::var_os(ISOLATED) {
                Some(_) => keeps_the_work_of(Agent::$agent),
                None => run_isolated(concat!("setup::real::", stringify!($test))),
            }
        }
    )*};
}

agents! {
    claude_code: ClaudeCode,
    codex: Codex,
    gemini: Gemini,
    opencode: Opencode,
    pi: Pi,
}

/// Runs a test again in namespaces of its own, where nothing outlives it and no other host can be reached.
fn run_isolated(test: &str) {
    let mut unshare = Command::new("unshare");
    unshare.env_clear().env(ISOLATED, "1").env("PATH", install::search_path());
    unshare.args(["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]);
    // The shell stays, since the first process has to reap the hooks' workers.
    unshare.args(["sh", "-c", r#"ip link set lo up && "$@"; exit"#, "sh"]);
    unshare.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", test]);
    let ran = Ran(unshare.output().unwrap());
    assert!(ran.0.status.success() && ran.stdout().contains("1 passed"), "{}", ran.said());
}

fn keeps_the_work_of(agent: Agent) {
    let (scene, url) = (Scene::new(), model::start(agent));
    let commit = repository(&scene, "shop");
    drive::configure(&scene, agent, &url);
    // Each agent has to hand this path to the hook as it is.
    let store = scene.path("Jo's $HOME \"store\"");
    let run =
        |arguments: &str| Ran::of(evidence(&scene, arguments).env("EVIDENCE_STORE", &store), "");

    run("setup").exits(0);
    if agent == Agent::Codex {
        run("setup --check").exits(1).says("until you trust it");
        drive::approve_codex_hooks(&scene);
    }
    for (prompt, resumes) in [(FIRST_PROMPT, false), (SECOND_PROMPT, true)] {
        let said = drive::turn(&scene, agent, &url, prompt, resumes).exits(0).said();
        assert!(!said.to_lowercase().contains("fail"), "{said}");
    }

    // From here on, nothing captures but the hooks that have run.
    let shown = || match listed(&run("list --json")).first() {
        Some(session) => run(&format!("show {}", session["session_id"].as_str().unwrap())).stdout(),
        None => String::new(),
    };
    eventually("the last reply", || shown().contains(LAST_REPLY));
    let (shown, sessions) = (shown(), listed(&run("list --json")));
    let mut expected =
        vec![FIRST_PROMPT, FIRST_COMMAND, "shelves-42", SECOND_PROMPT, SECOND_COMMAND, "order-48"];
    if agent != Agent::Pi {
        expected.extend([SUBAGENT_COMMAND, "jars-54"]);
    }
    for text in expected {
        assert!(shown.contains(text), "no {text:?} in:\n{shown}");
    }
    let [session] = sessions.as_slice() else { panic!("{sessions:?}") };
    assert_eq!((&session["agent"], &session["commit"]), (&agent.name().into(), &commit.into()));
    assert_eq!((&session["prompts"], &session["rewritten"]), (&2.into(), &false.into()));
    assert_eq!(session["cwd"], scene.path("shop").to_str().unwrap());
    run("verify --strict").exits(0);
    run("setup --check").exits(0);
}
