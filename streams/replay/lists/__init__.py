"""What `moorline status` and `moorline get` show, read off an engine. A worker and a replay of files share this.

Each reader works in short stages, and the engine may take steps between any two. So a stage looks up anew whatever it
reads of the engine, and passes over what has gone meanwhile.
"""
