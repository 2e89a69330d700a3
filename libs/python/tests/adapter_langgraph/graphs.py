from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

THREAD = {"configurable": {"thread_id": "t"}}
REF = "langgraph/t"


def chain(saver, *nodes, state=MessagesState):
    builder = StateGraph(state).add_sequence([(f"step{index}", node) for index, node in enumerate(nodes)])
    return builder.add_edge(START, "step0").compile(checkpointer=saver)


def echo(state):
    return {"messages": [AIMessage(f"Re: {state['messages'][-1].content}")]}


def say(graph, *texts, config=THREAD, **options):
    for text in texts:
        result = graph.invoke({"messages": [("user", text)]}, config, **options)
    return result


def texts_of(graph, config=THREAD):
    return [message.content for message in graph.get_state(config).values.get("messages", [])]


def agent(saver, tool):
    """Its model calls the tool for the user's message, and answers once it has the result."""

    def think(state):
        count = len(state["messages"])
        call = {"name": tool.__name__, "args": {"order": "A-17"}, "id": f"call{count}"}
        is_asked = state["messages"][-1].type == "human"
        script = [AIMessage("", tool_calls=[call]) if is_asked else AIMessage("It is on its way.")]
        return {"messages": [FakeMessagesListChatModel(responses=script).invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node("think", think).add_node("tools", ToolNode([tool]))
    builder.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    return builder.compile(checkpointer=saver)


def refund(order: str):
    """Refunds an order."""
    return "Refunded to card 4111"


def put(saver, values=None, config=THREAD, **metadata):
    versions = dict.fromkeys(values or {}, 1)
    checkpoint = {**empty_checkpoint(), "channel_values": values or {}, "channel_versions": versions}
    return saver.put(config, checkpoint, metadata, versions)


def values_at(saver, config=THREAD):
    return saver.get_tuple(config).checkpoint["channel_values"]
