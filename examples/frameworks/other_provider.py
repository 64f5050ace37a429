def model_for(turn, model):
    """The key of the model that a turn goes to. Claude is the other provider of all but itself."""
    return ("responses" if model in ("anthropic", "bedrock") else "anthropic") if turn.other_provider else model
