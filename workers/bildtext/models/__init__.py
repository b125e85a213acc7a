"""The captioner: its torch modules, their runtimes and the Triton client.

Triton imports this package on Python 3.12, in an environment of its own. So every module stays valid on 3.12, and the
server side imports nothing else of bildtext than `arrays`, `downloads` and `errors`.
"""
