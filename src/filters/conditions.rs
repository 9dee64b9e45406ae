//! The `!#if` sections of uBlock Origin's and AdGuard's lists, which the adblock crate ignores.

/// A list is read as uBlock Origin in Chromium reads it. Every other name is false.
const TRUE: [&str; 3] = ["ext_ublock", "env_chromium", "true"];

/// The lines that are neither comments nor inside a section whose condition fails.
pub fn active_lines(text: &str) -> Vec<&str> {
    let mut sections = Vec::new();
    let lines = text.lines().map(str::trim).filter(|line| {
        if let Some(condition) = line.strip_prefix("!#if") {
            sections.push(holds(condition));
        } else if line.starts_with("!#else") {
            sections.last_mut().into_iter().for_each(|active| *active = !*active);
        } else if line.starts_with("!#endif") {
            sections.pop();
        }
        !line.is_empty() && !line.starts_with(['!', '#', '[']) && !sections.contains(&false)
    });
    lines.collect()
}

/// Works out brackets from the innermost outwards, then `||`, `&&` and `!`.
fn holds(condition: &str) -> bool {
    let mut enclosing = Vec::new();
    let mut flat = String::new();
    for c in condition.chars().filter(|c| !c.is_whitespace()) {
        match c {
            '(' => enclosing.push(std::mem::take(&mut flat)),
            ')' => flat = format!("{}{}", enclosing.pop().unwrap_or_default(), holds_flat(&flat)),
            _ => flat.push(c),
        }
    }
    holds_flat(&flat)
}

fn holds_flat(condition: &str) -> bool {
    let term = |term: &str| {
        let name = term.trim_start_matches('!');
        TRUE.contains(&name) == (term.len() - name.len()).is_multiple_of(2)
    };
    condition.split("||").any(|all| all.split("&&").all(term))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_nest_and_take_expressions() {
        let text = "a\n!#if env_firefox\nb\n!#if true\nc\n!#endif\n!#else\nd\n!#endif\n\
                    !#if !(adguard || env_safari) && ext_ublock\ne\n!#endif\n!#if !env_chromium\nf\n!#endif\ng";
        assert_eq!(active_lines(text), ["a", "d", "e", "g"]);
    }
}
