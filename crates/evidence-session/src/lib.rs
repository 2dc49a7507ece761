//! Records, seals and verifies the session of an AI agent, in process.
