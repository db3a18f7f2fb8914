"""A request that cannot be met. The server answers it with the status and the message."""


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
