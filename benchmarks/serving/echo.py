"""A grpc.aio server that sends each message back unread: the floor for any Python server."""

import gc
import json

import grpc
import uvloop


async def echo(requests, context):
    while (request := await context.read()) is not grpc.aio.EOF:
        await context.write(request)


async def serve(play):
    server = grpc.aio.server()
    methods = {"Play": grpc.stream_stream_rpc_method_handler(play)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("aateam.v1.Policy", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    gc.freeze()
    print(json.dumps({"address": f"127.0.0.1:{port}"}), flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(echo))
