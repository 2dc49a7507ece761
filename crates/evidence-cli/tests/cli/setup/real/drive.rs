//! How each agent is pointed at the mock, and given a turn with no terminal.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use agent_homes::Agent;
use serde_json::{Value, json};

use crate::scene::{Ran, Scene};
use crate::setup::user;

const KEY: &str = "made-up";

/// Settings such as a user has before `evidence setup`.
pub(super) fn configure(scene: &Scene, agent: Agent, url: &str) {
    let (file, text) = match agent {
        Agent::ClaudeCode => (
            ".claude/settings.json",
            json!({"permissions": {"allow": ["Bash", "Agent"]}}).to_string(),
        ),
        Agent::Codex => (
            ".codex/config.toml",
            format!(
                "model_provider = 'mock'\napproval_policy = 'never'\nsandbox_mode = 'danger-full-access'\n\
                 analytics.enabled = false\nfeatures.plugins = false\n\
                 model_providers.mock = {{ name = 'mock', base_url = '{url}/v1', env_key = 'MOCK_KEY' }}\n"
            ),
        ),
        Agent::Gemini => {
            let trusted = json!({scene.path("shop").to_str().unwrap(): "TRUST_FOLDER"});
            scene.write("home/.gemini/trustedFolders.json", trusted.to_string());
            let settings = json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": false},
                "model": {"name": "gemini-2.5-pro"},
            });
            (".gemini/settings.json", format!("// Mine.\n{settings:#}"))
        }
        Agent::Opencode => {
            let provider =
                json!({"anthropic": {"options": {"baseURL": format!("{url}/v1"), "apiKey": KEY}}});
            let settings = json!({"model": "anthropic/claude-sonnet-4-6", "provider": provider});
            (".config/opencode/opencode.json", settings.to_string())
        }
        _ => (
            ".pi/agent/models.json",
            json!({"providers": {"anthropic": {"baseUrl": url}}}).to_string(),
        ),
    };
    scene.write(&format!("home/{file}"), text);
}

fn in_shop(scene: &Scene, line: &str) -> Command {
    let mut command = user(scene, "timeout");
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("SHELL", "/bin/bash");
    command
        .current_dir(scene.path("shop"))
        .args(["--kill-after=5", "300"])
        .args(line.split_whitespace());
    command
}

/// One turn, in a new session or in the latest.
pub(super) fn turn(scene: &Scene, agent: Agent, url: &str, prompt: &str, resumes: bool) -> Ran {
    let anthropic = ("ANTHROPIC_API_KEY", KEY);
    let (line, resume, variables) = match agent {
        Agent::ClaudeCode => (
            "claude --print --permission-mode acceptEdits",
            "--continue",
            vec![
                anthropic,
                ("ANTHROPIC_BASE_URL", url),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ],
        ),
        Agent::Codex => ("codex exec", "resume --last -", vec![("MOCK_KEY", KEY)]),
        Agent::Gemini => (
            "gemini --yolo",
            "--resume latest",
            vec![("GEMINI_API_KEY", KEY), ("GOOGLE_GEMINI_BASE_URL", url)],
        ),
        Agent::Opencode => (
            "opencode run --auto",
            "--continue",
            vec![("OPENCODE_DISABLE_MODELS_FETCH", "1"), ("npm_config_offline", "true")],
        ),
        _ => (
            "pi --print --model anthropic/claude-sonnet-4-6",
            "--continue",
            vec![anthropic, ("PI_OFFLINE", "1")],
        ),
    };
    let line = format!("{line} {}", if resumes { resume } else { "" });
    Ran::of(in_shop(scene, &line).envs(variables), prompt)
}

/// What Codex's terminal interface saves when the user approves the hooks. The hashes are Codex's own.
pub(super) fn approve_codex_hooks(scene: &Scene) {
    let mut server = in_shop(scene, "codex app-server").spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let client = json!({"clientInfo": {"name": "test", "version": "1"}});
    writeln!(input, "{}", json!({"id": 1, "method": "initialize", "params": client})).unwrap();
    writeln!(input, "{}", json!({"id": 2, "method": "hooks/list", "params": {}})).unwrap();
    let lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let listed = replies.find(|reply| reply["id"] == 2).unwrap();
    for hook in listed["result"]["data"][0]["hooks"].as_array().unwrap() {
        let approval =
            format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
        scene.append("home/.codex/config.toml", approval);
    }
    drop(input);
    server.wait().unwrap();
}
