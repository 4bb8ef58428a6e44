use daylily_core::preferences::Document;

use crate::preferences::import::*;

fn found(markdown: &str) -> Vec<String> {
    suggestions(markdown, &Document::parse("- I prefer tabs\n"))
}

#[test]
fn instructions_are_found_among_code_and_prose() {
    let file = "---\npaths:\n  - src/**\n---\n# Orchard\n\nThis file provides guidance to an agent.\n\n\
                A service that counts apples.\n\n@docs/style.md\n\n**Always** run the linter\nbefore you commit.\n\n\
                ```sh\n- make all\n```\n| a | b |\n\n## Style\n- Prefer tabs.\n- In tests:\n  - no sleeps\n\
                - See @docs/git.md\n- Log in with password=hunter2hunter2\n- [ ] Short commits\n- short commits!\n\
                - Quiet (until 2027-03-14)\n<!-- - hidden -->\n## Never\n- push to main\n";
    let expected = [
        "Always run the linter before you commit.",
        "In tests: no sleeps",
        "Style: Short commits",
        "Never: push to main",
    ];
    assert_eq!(found(file), expected);
    assert_eq!(found(&file.replace('\n', "\r\n")), expected);
}

#[test]
fn empty_fields_and_template_prose_are_left_out() {
    let file = "# USER.md\n\n_Fill this in as you go._\n\n- **Name:**\n- **What to call them:** Captain\n\
                - **Pronouns:** _(optional)_\n- **Timezone:** Not set\n- **Notes:**\n  - 喜欢简短的回答\n\n\
                ## Context\n\n_(What should you know?)_\n\nLanguage: Dutch\nUnits: metric\n";
    assert_eq!(
        found(file),
        ["What to call them: Captain", "Notes: 喜欢简短的回答", "Language: Dutch", "Units: metric"]
    );
}

#[test]
fn entries_between_section_signs_count_whole() {
    let file = "The laptop runs Debian\n§\nUser likes short answers\nwith no emoji\n§\nThe lease is under § 12";
    assert_eq!(
        found(file),
        ["The laptop runs Debian", "User likes short answers with no emoji", "The lease is under § 12"]
    );
}

#[test]
fn number_and_length_are_bounded() {
    let rules: String = (0..300).map(|number| format!("- Rule {number}\n")).collect();
    let found = found(&format!("- {}\n{rules}", "long ".repeat(101)));
    assert_eq!((found.len(), found[0].as_str()), (MAX_SUGGESTIONS, "Rule 0"));
}

#[test]
fn lines_with_an_end_are_left_out() {
    let ending = "- No alerts about staging until the migration is done\n- No meetings until 2027-03-14\n\
                  - No calls this week\n- Use the old API for now\n- 迁移完成之前不要发告警\n";
    let lasting = ["Use pnpm for this project", "Never merge until the tests pass", "No alerts from 10pm until 7am"];
    assert_eq!(found(&format!("{ending}- {}\n", lasting.join("\n- "))), lasting);
}

#[test]
fn no_item_loses_a_heading_that_may_reverse_it() {
    for (lead, kept) in [
        ("## Things to never do", "Things to never do"),
        ("## Anti-patterns", "Anti-patterns"),
        ("## Don'ts", "Don'ts"),
        ("# Pet peeves", "Pet peeves"),
        ("# Orchard\n## Bad habits\n### Git", "Bad habits: Git"),
        ("## What not to do\nFor example:", "What not to do: For example"),
        ("**Red lines**", "Red lines"),
        ("Mistakes\n--------", "Mistakes"),
        ("- Under no circumstances:", "Under no circumstances"),
        ("## 禁止事项", "禁止事项"),
    ] {
        for item in ["Delete my branches", "Add comments everywhere", "Reformat every file"] {
            let found = found(&format!("# AGENTS.md\n{lead}\n  - {item}\n"));
            assert_eq!(found, [format!("{kept}: {item}")], "{lead}");
        }
    }
    let file =
        "## Never do this\nUse sudo for installs.\n- Always rebase\n- Do not squash\n## Git\n- Always sign commits";
    let expected = [
        "Never do this: Use sudo for installs.",
        "Never do this: Always rebase",
        "Do not squash",
        "Always sign commits",
    ];
    assert_eq!(found(file), expected);
}
