//! The command's definition, with its subcommands in groups, which clap has no setting for.

use std::fmt::Write;

use clap::CommandFactory;

/// Each group's heading, and the first of its commands in [`Command`](super::Command)'s order.
const GROUPS: [(&str, &str); 5] = [
    ("Keeping", "setup"),
    ("Reading", "list"),
    ("Handing over", "bundle"),
    ("Checking", "verify"),
    ("The libraries, bare", "log"),
];

pub(crate) fn definition() -> clap::Command {
    let definition = super::Command::command();
    let (heading, literal) =
        (definition.get_styles().get_header(), definition.get_styles().get_literal());
    let mut listing = String::new();
    for command in definition.get_subcommands() {
        let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
        if let Some((group, _)) = GROUPS.iter().find(|(_, first)| *first == name) {
            let _ = writeln!(listing, "\n{heading}{group}:{heading:#}");
        }
        let _ = writeln!(listing, "  {literal}{name:12}{literal:#}  {about}");
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{listing}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    definition.help_template(template)
}
