"""openpi's wire protocol: the policy server and its client."""
