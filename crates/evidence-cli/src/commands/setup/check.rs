//! `setup --check`: whether the next turn would be kept. It writes nothing.

use agent_homes::{Agent, Home, Hook};
use anyhow::Result;
use serde_json::json;

use super::{Args, NO_AGENT};
use crate::commands::hook::worker;
use crate::commands::push::Routine;
use crate::exit::Exit;
use crate::output::{self, Report, describe_error};

pub(super) struct Remark {
    pub(super) text: String,
    stops_capture: bool,
}

/// What stands between an agent and its hook.
pub(super) fn remarks(home: &Home, hook: &Hook, agent: Agent) -> Vec<Remark> {
    match hook.check(home, agent) {
        Ok(obstacles) => obstacles
            .iter()
            .map(|it| Remark { text: it.to_string(), stops_capture: it.is_total() })
            .collect(),
        Err(error) => vec![Remark { text: describe_error(&error.into()), stops_capture: true }],
    }
}

pub(super) fn run(args: &Args, home: &Home, hook: &Hook, agents: &[Agent]) -> Result<Exit> {
    let (mut problems, mut notes, mut working) = (Vec::new(), Vec::new(), Vec::new());
    problems.extend(can_sign(args).err().as_ref().map(describe_error));
    problems.extend(agents.is_empty().then(|| NO_AGENT.to_owned()));
    for &agent in agents {
        let remarks = remarks(home, hook, agent);
        working.extend(remarks.iter().all(|it| !it.stops_capture).then_some(agent.name()));
        for Remark { text, stops_capture } in remarks {
            if stops_capture { &mut problems } else { &mut notes }.push(format!("{agent}: {text}"));
        }
    }
    let failures = evidence_store::failures(args.keeper.store.path()?)?;
    for failure in &failures {
        let time = jiff::Timestamp::try_from(failure.time())?;
        problems.push(format!("a capture failed at {time}: {}", failure.message()));
    }
    let is_capturing = problems.is_empty();
    match (Routine::read(&args.keeper.key_path()?), args.keeper.store.open()) {
        (Ok(Some(_)), Ok(store)) => {
            problems.extend(Routine::failure(&store));
            notes.extend(Routine::backlog(&store));
        }
        (routine, _) => problems.extend(routine.err().as_ref().map(describe_error)),
    }

    let holds = problems.is_empty();
    if args.json {
        output::print_json(
            &json!({"working": holds, "hooked": working, "problems": problems, "notes": notes}),
        )?;
    } else {
        let mut report = match holds {
            true => Report::of(format_args!("capture is working for {}", working.join(", "))),
            false if is_capturing => Report::of("capture is working, but pushing is NOT:"),
            false => Report::of("capture is NOT working:"),
        };
        report.list(problems.iter().chain(&notes).map(|line| format!("  {line}")));
        if is_capturing && !holds {
            report.line("the next turn tries again, and so does `evidence push`");
        } else if !holds {
            report.line("`evidence setup` mends the hooks, and tries failed captures again");
        }
        report.print()?;
    }
    Ok(Exit::holds_if(holds))
}

fn can_sign(args: &Args) -> Result<()> {
    let store = args.keeper.store.open()?;
    store.checkpoint()?;
    // A hook that cannot write to the store cannot log that either.
    #[cfg(unix)]
    anyhow::Context::with_context(
        rustix::fs::access(store.path(), rustix::fs::Access::WRITE_OK),
        || format!("cannot write to {:?}", store.path()),
    )?;
    worker::expect_usable_key(&args.keeper.key_path()?)?;
    args.keeper.open().map(drop)
}
