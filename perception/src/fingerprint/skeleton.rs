//! The fast path: recognising a line that differs from an earlier one only in its numbers and ids.

const LETTER: u8 = 1;
const DIGIT: u8 = 2;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-' => LETTER,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// A hash of `line` in which all words that hold a digit are equal. The tokenizer takes every such word for a value,
/// so lines with one skeleton have one template.
pub(super) fn skeleton(line: &str) -> u64 {
    let mix = |state: u64, byte: u8| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let (mut state, mut word, mut seen) = (0xcbf2_9ce4_8422_2325_u64, 0, 0);
    let end_word = |state: u64, word: u64, seen: u8| state.rotate_left(5) ^ if seen & DIGIT == 0 { word } else { 1 };
    for byte in line.bytes() {
        match CLASSES[usize::from(byte)] {
            0 => (state, word, seen) = (mix(end_word(state, word, seen), byte), 0, 0),
            class => (word, seen) = (mix(word, byte), seen | class),
        }
    }
    end_word(state, word, seen)
}
