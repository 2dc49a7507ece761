//! A command as one line for a POSIX shell, and back.

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "/._-+:,@%".contains(character)
}

pub(super) fn join(words: &[String]) -> String {
    let quote = |word: &String| match !word.is_empty() && word.chars().all(is_plain) {
        true => word.clone(),
        // Gemini CLI replaces `$NAME` in its settings, even within quotes. It leaves `$''NAME`.
        false => format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''")),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Reads only what [`join`] writes. A line with a pipe, a variable or a second command is the user's own.
pub(super) fn split(line: &str) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ' ' => words.push(String::new()),
            '\'' => words.last_mut()?.extend(characters.by_ref().take_while(|&it| it != '\'')),
            '\\' => words.last_mut()?.push(characters.next()?),
            plain => words.last_mut()?.push(plain),
        }
    }
    (join(&words) == line).then_some(words)
}
