"""The learned policy: pi0.5 with specification tokens. The only part of logic_vla that needs torch."""
