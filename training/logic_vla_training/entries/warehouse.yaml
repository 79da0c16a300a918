splits: []
