//! Colour for a terminal. It goes by how a line begins, which no peer's text can choose.

use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};

use crate::Env;

pub fn wanted(env: &Env) -> bool {
    env.var("NO_COLOR").is_none() && env.var("TERM") != Some("dumb") && io::stdout().is_terminal()
}

pub fn paint(text: &str) -> String {
    let paint = |line: &str| {
        let style = style(line);
        format!("{style}{line}{style:#}\n")
    };
    text.lines().map(paint).collect()
}

fn style(line: &str) -> Style {
    let starts = |beginnings: &[&str]| beginnings.iter().any(|beginning| line.starts_with(beginning));
    let column_titles = line.contains("  ") && line.chars().all(|c| c.is_ascii_uppercase() || c == ' ');
    if starts(&["✗", "  problem", "problem"]) {
        AnsiColor::Red.on_default()
    } else if starts(&["✓"]) {
        AnsiColor::Green.on_default()
    } else if starts(&["[synapse]", "Needs you", "contested"]) {
        AnsiColor::Yellow.on_default()
    } else if starts(&["Synapse: ", "broker: healthy", "left for "]) {
        Style::new().dimmed()
    } else if column_titles || starts(&["[", "chain ", "Thread "]) {
        Style::new().bold()
    } else {
        Style::new()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn headers_are_set_off_and_quoted_text_is_not() {
        assert_eq!(super::paint("[m1 from a]\n> [m2 from b]\n"), "\x1b[1m[m1 from a]\x1b[0m\n> [m2 from b]\n");
    }
}
