from agents import Model, ModelResponse, Usage
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

REF = "openai/s"


def said(content):
    return {"role": "user", "content": content}


def reply(text):
    content = [ResponseOutputText(type="output_text", text=text, annotations=[])]
    return ResponseOutputMessage(id="msg", type="message", role="assistant", status="completed", content=content)


def call(name):
    return ResponseFunctionToolCall(type="function_call", call_id=f"call-{name}", name=name, arguments="{}")


class ScriptedModel(Model):
    """Gives one of `outputs` for each request, and keeps what it was asked."""

    def __init__(self, *outputs):
        self.outputs = iter(outputs)
        self.inputs = []

    async def get_response(self, system_instructions, input, *args, **kwargs):
        self.inputs.append(input)
        return ModelResponse(output=[next(self.outputs)], usage=Usage(), response_id="response")

    async def stream_response(self, *args, **kwargs):
        output = (await self.get_response(*args, **kwargs)).output
        response = Response.model_construct(id="response", output=output, usage=None)
        yield ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)
