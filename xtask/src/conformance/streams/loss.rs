//! Checks, from the input and the output alone, that thinning lost nothing.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};

use super::role::{self, Role, Stream};

struct Line<'a> {
    /// In the input, of the first line with these bytes.
    number: usize,
    bytes: &'a [u8],
    role: Role,
}

impl Line<'_> {
    fn snapshot_of(&self) -> Option<&Stream> {
        if let Role::Snapshot { stream, .. } = &self.role { Some(stream) } else { None }
    }

    fn concerns(&self, wanted: &Stream) -> bool {
        match &self.role {
            Role::Snapshot { stream, .. } | Role::EndsStream(stream) => stream == wanted,
            Role::EndsSession(dialect, session) => (*dialect, session) == (wanted.0, &wanted.1),
            Role::Other => false,
        }
    }

    fn carries(&self, thinned: &Self) -> bool {
        match (&self.role, &thinned.role) {
            (
                Role::Snapshot { content, rest, .. },
                Role::Snapshot { content: shorter, rest: other, .. },
            ) => content.starts_with(shorter) && rest == other,
            _ => false,
        }
    }
}

pub(super) fn check(input: &[&[u8]], output: &[&[u8]]) -> Result<()> {
    let mut known = HashMap::new();
    for (number, &bytes) in (1..).zip(input) {
        known.entry(bytes).or_insert_with(|| Line { number, bytes, role: role::of(bytes) });
    }
    let look_up = |lines: &[&[u8]]| -> Result<Vec<&Line<'_>>> {
        let find = |(number, bytes): (usize, &&[u8])| {
            known.get(*bytes).with_context(|| format!("output line {number} is not in the input"))
        };
        (1..).zip(lines).map(find).collect()
    };
    let (input, output) = (look_up(input)?, look_up(output)?);

    let is_plain = |line: &Line<'_>| line.snapshot_of().is_none();
    let (plain, kept) = (only(&input, is_plain), only(&output, is_plain));
    check_order(&plain, &kept)?;
    ensure!(plain.len() == kept.len(), "a line that is no snapshot was left out");

    for stream in input.iter().filter_map(|line| line.snapshot_of()).collect::<BTreeSet<_>>() {
        let [seen, kept] = [&input, &output].map(|lines| only(lines, |line| line.concerns(stream)));
        // Between two lines that end it, a stream must be whole by itself.
        let runs = seen.split(|line| is_plain(line)).zip(kept.split(|line| is_plain(line)));
        for (seen, kept) in runs {
            check_order(seen, kept)?;
            for line in seen {
                let number = line.number;
                ensure!(
                    kept.iter().any(|kept| kept.carries(line)),
                    "no kept line carries line {number}"
                );
            }
        }
    }
    Ok(())
}

fn only<'a>(lines: &[&'a Line<'a>], wanted: impl Fn(&Line<'_>) -> bool) -> Vec<&'a Line<'a>> {
    lines.iter().copied().filter(|line| wanted(line)).collect()
}

fn check_order(seen: &[&Line<'_>], kept: &[&Line<'_>]) -> Result<()> {
    let mut seen = seen.iter();
    for line in kept {
        let number = line.number;
        ensure!(
            seen.any(|seen| seen.bytes == line.bytes),
            "line {number} is repeated or out of order"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn refuses_each_kind_of_loss() {
        let item = |kind, text, extra| {
            format!(
                r#"{{"schema_version":"1","event":{{"type":"item.{kind}","item":{{"id":"a","text":"{text}"{extra}}}}}}}"#
            )
        };
        let lines = [
            item("updated", r"a\ud83d", ""),
            item("updated", "a😀", ""),
            item("updated", "a😀b", r#","note":1"#),
            item("completed", "", ""),
            "plain".to_owned(),
        ];
        let input: Vec<_> = lines.iter().map(String::as_bytes).collect();
        let passes = |kept: &[usize]| {
            check(&input, &kept.iter().map(|&line| input[line]).collect::<Vec<_>>()).is_ok()
        };
        assert!(passes(&[0, 1, 2, 3, 4]));
        assert!(passes(&[1, 2, 3, 4]));
        assert!(!passes(&[0, 2, 3, 4]), "carried only with other metadata");
        assert!(!passes(&[1, 3, 4]), "the last snapshot is missing");
        assert!(!passes(&[1, 3, 2, 4]), "released after the end");
        assert!(!passes(&[2, 1, 3, 4]), "out of order");
        assert!(!passes(&[1, 1, 2, 3, 4]), "repeated");
        assert!(!passes(&[1, 2, 3]), "a plain line is missing");
        assert!(check(&input[..1], &[b"made up"]).is_err());
    }
}
