//! Dominators and natural loops of any graph whose entry is node 0.

pub struct Structure {
    /// The immediate dominator of each node. The entry and unreachable nodes have none.
    pub dominators: Vec<Option<usize>>,
    /// The header of the innermost loop around each node.
    pub loop_headers: Vec<Option<usize>>,
    pub loop_depths: Vec<u32>,
    /// Each node's subtree in the dominator tree, as a range of preorder numbers.
    subtrees: Vec<std::ops::Range<usize>>,
}

impl Structure {
    pub fn of(successors: &[Vec<usize>]) -> Structure {
        let count = successors.len();
        let order = reverse_postorder(successors);
        let mut predecessors = vec![Vec::new(); count];
        for &node in &order {
            successors[node].iter().for_each(|&next| predecessors[next].push(node));
        }
        let dominators = dominators(&order, &predecessors);
        let subtrees = subtrees(&order, &dominators);
        let mut structure =
            Structure { dominators, loop_headers: vec![None; count], loop_depths: vec![0; count], subtrees };
        structure.find_loops(&order, &predecessors);
        structure
    }

    pub fn dominates(&self, dominator: usize, node: usize) -> bool {
        !self.subtrees[node].is_empty() && self.subtrees[dominator].contains(&self.subtrees[node].start)
    }

    /// Inner loops come first, and each is then passed over as one node.
    fn find_loops(&mut self, order: &[usize], predecessors: &[Vec<usize>]) {
        let mut outer: Vec<Option<usize>> = vec![None; predecessors.len()];
        let mut outermost: Vec<usize> = (0..predecessors.len()).collect();
        for &header in order.iter().rev() {
            let mut pending: Vec<usize> =
                predecessors[header].iter().copied().filter(|&from| self.dominates(header, from)).collect();
            if !pending.is_empty() {
                self.loop_headers[header] = Some(header);
            }
            while let Some(mut node) = pending.pop() {
                while outermost[node] != node {
                    outermost[node] = outermost[outermost[node]];
                    node = outermost[node];
                }
                if node == header {
                    continue;
                }
                outermost[node] = header;
                outer[node] = Some(header);
                self.loop_headers[node].get_or_insert(header);
                pending.extend(&predecessors[node]);
            }
        }
        for &node in order {
            let is_header = self.loop_headers[node] == Some(node);
            self.loop_depths[node] =
                outer[node].map_or(0, |header| self.loop_depths[header]) + u32::from(is_header);
        }
    }
}

/// The reachable nodes, each before its successors except along loops.
pub(crate) fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut stack: Vec<_> = successors.first().map(|next| (0, next.iter())).into_iter().collect();
    while let Some((node, rest)) = stack.last_mut() {
        is_seen[*node] = true;
        match rest.find(|&&next| !is_seen[next]) {
            Some(&next) => stack.push((next, successors[next].iter())),
            None => order.extend(stack.pop().map(|(node, _)| node)),
        }
    }
    order.reverse();
    order
}

/// The iterative method of Cooper, Harvey and Kennedy.
fn dominators(order: &[usize], predecessors: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut rank = vec![0; predecessors.len()];
    order.iter().enumerate().for_each(|(position, &node)| rank[node] = position);
    let mut dominators: Vec<Option<usize>> = vec![None; predecessors.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &node in order.iter().skip(1) {
            let common = |mut a: usize, mut b: usize| {
                while a != b {
                    let later = if rank[a] > rank[b] { &mut a } else { &mut b };
                    *later = dominators[*later].unwrap_or(0);
                }
                a
            };
            // From the latest back, so that a long chain of tests that share an exit is climbed once.
            let known = predecessors[node]
                .iter()
                .rev()
                .copied()
                .filter(|&from| from == 0 || dominators[from].is_some());
            let dominator = known.reduce(common);
            has_changed |= std::mem::replace(&mut dominators[node], dominator) != dominator;
        }
    }
    dominators
}

fn subtrees(order: &[usize], dominators: &[Option<usize>]) -> Vec<std::ops::Range<usize>> {
    let mut sizes = vec![1; dominators.len()];
    for &node in order.iter().rev() {
        if let Some(parent) = dominators[node] {
            sizes[parent] += sizes[node];
        }
    }
    let (mut ranges, mut next_free) = (vec![0..0; dominators.len()], vec![0; dominators.len()]);
    for &node in order {
        let start = dominators[node].map_or(0, |parent| {
            next_free[parent] += sizes[node];
            next_free[parent] - sizes[node]
        });
        (ranges[node], next_free[node]) = (start..start + sizes[node], start + 1);
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_loops_and_an_unreachable_node() {
        let graph = [vec![1], vec![2, 5], vec![3], vec![2, 4], vec![1], vec![], vec![5]];
        let structure = Structure::of(&graph);
        assert_eq!(structure.dominators, [None, Some(0), Some(1), Some(2), Some(3), Some(1), None]);
        assert_eq!(structure.loop_headers, [None, Some(1), Some(2), Some(2), Some(1), None, None]);
        assert_eq!(structure.loop_depths, [0, 1, 2, 2, 1, 0, 0]);
        assert!(structure.dominates(1, 4) && !structure.dominates(2, 5) && !structure.dominates(0, 6));
    }

    #[test]
    fn a_cycle_with_two_ways_in_is_no_natural_loop() {
        let structure = Structure::of(&[vec![1, 2], vec![2], vec![1]]);
        assert_eq!(structure.loop_headers, [None; 3]);
    }
}
