//! What a log must do on every store. Implement [`Database`] and call `behaviour_tests!`.

pub(crate) mod audits;
pub(crate) mod chains;
pub(crate) mod checkpoints;
pub(crate) mod copies;

use writer_log::Log;

/// A new, empty database, which is gone when this is dropped.
pub(crate) trait Database: Sync {
    fn new() -> Self;

    /// Another connection for reading and writing, with the schema in place.
    fn open(&self) -> Log;

    /// Runs SQL behind the log's back, with every right.
    fn edit(&self, sql: &str);

    /// The SQL for a blob.
    fn blob(bytes: &[u8]) -> String;

    /// Removes all that the log keeps besides entries. Called only after a checkpoint of 16 or more.
    fn forget_cache(&self) {
        self.edit("DELETE FROM _writer_log_nodes; DELETE FROM _writer_log_checkpoints");
    }

    /// Makes every cached tree hash wrong.
    fn spoil_cache(&self) {
        self.edit(&format!("UPDATE _writer_log_nodes SET hash = {}", Self::blob(&[9; 32])));
    }
}

/// Declares every behaviour test for one [`Database`], each with the attributes given, such as `#[ignore]`.
macro_rules! behaviour_tests {
    ($database:ty $(, #[$attribute:meta])*) => {
        behaviour_tests!(@each $database, { $(#[$attribute])* },
            chains::entries_come_back_with_the_specified_hashes,
            chains::an_empty_chain_verifies_with_no_entries,
            chains::ranges_give_exactly_their_entries,
            chains::large_payloads_come_back_whole,
            chains::chains_are_apart_and_listed,
            chains::a_commit_spans_chains_or_does_nothing,
            chains::a_retry_with_the_old_head_adds_no_duplicate,
            chains::limits_are_refused_before_anything_is_written,
            chains::seq_never_wraps,
            chains::the_first_fault_is_found_wherever_it_is,
            chains::a_damaged_chain_can_still_be_read,
            copies::a_verified_read_stops_at_the_first_fault,
            copies::a_chain_goes_there_and_back_with_its_checkpoints,
            copies::a_fork_or_a_broken_source_is_refused_unwritten,
            copies::copies_made_at_once_store_everything_once,
            audits::a_stored_checkpoint_contradicts_but_never_vouches,
            audits::any_trusted_key_vouches_and_a_bad_signature_fails,
            chains::threads_share_a_chain_while_it_is_verified,
            checkpoints::checkpoints_match_the_plain_tree_as_the_log_grows,
            checkpoints::one_pass_judges_many_checkpoints,
            checkpoints::a_fault_spares_the_checkpoints_before_it,
            checkpoints::a_cut_tail_is_caught,
            checkpoints::a_regrown_tail_is_caught,
            checkpoints::a_rewrite_with_fresh_hashes_is_caught,
            checkpoints::a_deleted_chain_is_caught,
            checkpoints::folded_entries_are_caught,
            checkpoints::moved_rows_are_caught,
            checkpoints::a_wrong_cache_is_mended_and_never_believed,
            checkpoints::a_rebuild_reads_every_payload,
            checkpoints::proofs_hold_with_and_without_the_cache,
            checkpoints::a_proof_that_would_not_hold_is_not_given,
            checkpoints::checkpoints_made_at_once_all_hold
        );
    };
    (@each $database:ty, $attributes:tt, $($module:ident::$test:ident),*) => {
        $(behaviour_tests!(@one $database, $attributes, $module::$test);)*
    };
    (@one $database:ty, { $($attribute:tt)* }, $module:ident::$test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            $crate::behaviour::$module::$test::<$database>();
        }
    };
}
