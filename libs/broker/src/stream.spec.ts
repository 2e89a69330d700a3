import { Stream } from './stream';

it("takes a stream's end from its leader, though a follower answers first", async () => {
  const described = (last_seq: number, leader: string | undefined, ...others: string[]) => ({
    data: Buffer.from(
      JSON.stringify({ state: { last_seq }, cluster: { leader, replicas: others.map((name) => ({ name })) } }),
    ),
  });
  const replies = [described(3, undefined, 'a', 'b'), described(5, 'a', 'a', 'b'), described(9, 'a', 'b', 'c')];
  const bus = { requestMany: (_subject, _data, { onReply }) => replies.some((reply) => onReply(reply)) };
  expect(await new Stream(bus as never, 'LOG', false).lastPosition()).toBe(9);
});
