"""`Client.sessions`: signing in and out. A session's token serves as a client's key."""

from barncount.client.connection import Connection
from barncount.v1 import sessions_pb2 as pb
from barncount.v1.sessions_pb2_grpc import SessionServiceStub

NO_KEY = "none"
"""The key for a client that only signs in. An empty one would mean BARNCOUNT_API_KEY."""


class Sessions:
    def __init__(self, connection: Connection) -> None:
        self._call, self._stub = connection.call, SessionServiceStub(connection.channel)

    def provider(self) -> str:
        """What the OpenID Connect provider is called, or "" if there is none."""
        return self._call(self._stub.GetSignInOptions, pb.GetSignInOptionsRequest()).provider

    def sign_in(self, address: str, password: str) -> pb.Session:
        request = pb.SignInRequest(address=address, password=password)
        return self._call(self._stub.SignIn, request).session

    def sign_in_with_key(self) -> pb.Session:
        return self._call(self._stub.SignInWithKey, pb.SignInWithKeyRequest()).session

    def start_provider_sign_in(self) -> pb.StartProviderSignInResponse:
        return self._call(self._stub.StartProviderSignIn, pb.StartProviderSignInRequest())

    def finish_provider_sign_in(
        self, ticket: str, code: str, state: str, invitation: str = ""
    ) -> pb.Session:
        request = pb.FinishProviderSignInRequest(
            ticket=ticket, code=code, state=state, invitation=invitation
        )
        return self._call(self._stub.FinishProviderSignIn, request).session

    def invitation(self, token: str) -> pb.GetInvitationResponse:
        return self._call(self._stub.GetInvitation, pb.GetInvitationRequest(token=token))

    def accept_invitation(self, token: str, password: str) -> pb.Session:
        request = pb.AcceptInvitationRequest(token=token, password=password)
        return self._call(self._stub.AcceptInvitation, request).session

    def caller(self) -> pb.GetCallerResponse:
        return self._call(self._stub.GetCaller, pb.GetCallerRequest())

    def change_password(self, old: str, new: str) -> None:
        request = pb.ChangePasswordRequest(old_password=old, new_password=new)
        self._call(self._stub.ChangePassword, request)

    def sign_out(self) -> None:
        self._call(self._stub.SignOut, pb.SignOutRequest())
