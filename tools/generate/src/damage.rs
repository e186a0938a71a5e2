//! Small random changes to a module or to IR text, most of which let its reader get far.

use crate::Random;

const EDGES: &[u32] =
    &[0, 1, 2, 3, 4, 7, 8, 12, 64, 65, 1024, 1 << 16, 1 << 20, i32::MAX as u32, 1 << 31, u32::MAX - 3, u32::MAX];

fn position(random: &mut Random, length: usize) -> usize {
    random.below(length as u32) as usize
}

fn split(words: &[u32]) -> Vec<Vec<u32>> {
    let mut rest = &words[5..];
    std::iter::from_fn(|| Some(rest.split_off(..*rest.first()? as usize >> 16)?.to_vec())).collect()
}

/// The opcodes that occur in some sound modules.
pub fn opcodes(modules: &[Vec<u32>]) -> Vec<u32> {
    let all = modules.iter().flat_map(|words| split(words)).map(|inst| inst[0] & 0xffff);
    Vec::from_iter(std::collections::BTreeSet::from_iter(all))
}

/// Damages a sound module, which may be given any of these opcodes.
pub fn spirv(words: &[u32], opcodes: &[u32], random: &mut Random) -> Vec<u32> {
    let mut all = split(words);
    for _ in 0..1 + random.below(4) / 2 {
        let (at, other) = (position(random, all.len()), position(random, all.len()));
        let operand = 1 + position(random, all[at].len());
        let like = all.iter().cycle().skip(other).find(|inst| inst[0] == all[at][0]).expect("it is like itself");
        let new = match random.below(6) {
            0 | 1 => random.pick(EDGES),
            2..5 => like.get(operand).copied().unwrap_or(0),
            _ => random.below(words[3]),
        };
        match random.below(16) {
            0 => drop(all.remove(at)),
            1 => all.swap(at, other),
            2 => all.insert(at, all[other].clone()),
            3 => all[at].truncate(operand),
            4 => all[at].insert(operand, new),
            5 | 6 => all[at][0] = random.pick(opcodes),
            7..11 => drop(all[at].last_mut().map(|word| *word = new)),
            _ => drop(all[at].get_mut(operand).map(|word| *word = new)),
        }
    }
    for inst in &mut all {
        inst[0] = (inst.len() as u32) << 16 | inst[0] & 0xffff;
    }
    let mut damaged = [&words[..5], &all.concat()].concat();
    if random.below(16) == 0 {
        let at = position(random, damaged.len());
        damaged[at] ^= 1 << random.below(32);
    }
    damaged
}

/// Damages IR text, mostly by putting in place of a word another of its sort.
pub fn text(text: &str, random: &mut Random) -> String {
    let is_separator = |c: char| " ,[]".contains(c);
    let mut lines: Vec<Vec<String>> =
        text.lines().map(|line| line.trim().split_inclusive(is_separator).map(str::to_owned).collect()).collect();
    lines.retain(|line| !line.is_empty());
    let header = lines.iter().take_while(|line| !line[0].starts_with('%')).count();
    for _ in 0..1 + random.below(3) {
        let among = if random.one_in(5) { header.clamp(1, lines.len()) } else { lines.len() };
        let (at, other) = (position(random, among), position(random, lines.len()));
        let index = position(random, lines[at].len());
        let word = lines[at][index].trim_end_matches(is_separator).to_owned();
        let sort = word.chars().next().unwrap_or(' ');
        match random.below(16) {
            0 => drop(lines.remove(at)),
            1 => lines.swap(at, other),
            2 => lines.insert(at, lines[other].clone()),
            3 => lines[at][index] = random.pick(&["", "\"", "é", "-", ":", "0x", "1e999", "\n"]).to_owned(),
            _ => {
                let words = lines[..=at].iter().flatten().map(|word| word.trim_end_matches(is_separator));
                let alike: Vec<&str> = words.filter(|other| other.starts_with(sort)).collect();
                let new = match sort {
                    '0'..='9' | '-' => {
                        random.pick(EDGES).to_string() + word.find(':').map_or("", |colon| &word[colon..])
                    }
                    'a'..='z' if random.one_in(2) => random.pick(wavesmith_ir::Op::ALL).name().to_owned(),
                    _ if alike.is_empty() => continue,
                    _ => random.pick(&alike[alike.len().saturating_sub(30)..]).to_owned(),
                };
                lines[at][index].replace_range(..word.len(), &new);
            }
        }
    }
    lines.iter().map(|line| line.concat() + "\n").collect()
}
