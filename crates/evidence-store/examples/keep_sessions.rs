//! Captures a home's sessions into a store, lists them and checks them.
//!
//!     cargo run --example keep_sessions -- HOME STORE PRIVATE_KEY
#![allow(clippy::print_stdout)]

use std::time::Duration;

use agent_homes::Home;
use evidence_store::{Keeper, SigningKey, Store, VerifyOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [home, store, key] = &arguments[..] else {
        return Err("usage: keep_sessions HOME STORE PRIVATE_KEY".into());
    };
    let key = SigningKey::read(key)?;
    let trusted = VerifyOptions::new().key(key.public_key().clone());
    let store = Store::open_or_create(store, &key)?;

    let keeper = Keeper::new(store.clone(), key, &[])?;
    for failure in keeper.sweep(&Home::new(home), Duration::from_secs(86_400), |_, _| ()).failures {
        println!("failed: {failure}");
    }
    for session in store.sessions()? {
        println!("{} {:?}", session.session_id, session.summary.first_prompt.unwrap_or_default());
    }
    println!("verified: {}", store.verify(&trusted, |_, _| ())?.is_verified());
    Ok(())
}
