"""Works beside other recorders, one a module: sees what they play and record, and changes none of it.

They replace the clients' transports, so their cassettes are the one place where every client's request passes.
"""
