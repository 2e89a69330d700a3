import { tokenIn } from './token-in';

const token = 'eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln-_c2ln';

it.each([
  ['a header', `Authorization: Bearer ${token}`],
  ["curl's option", `-H 'authorization: bearer ${token}' \\`],
  ['single quotes', `'${token}'`],
  ["a provider's answer", JSON.stringify({ access_token: token, expires_in: 60 }, null, 2)],
  ['a URL', `https://app.example.com/#access_token=${token}&token_type=bearer`],
  ['wrapped lines', token.replace(/.{10}/g, '$&\r\n  ')],
  ['UTF-16', Buffer.from(`\uFEFF${token}\r\n`, 'utf16le').toString()],
])('finds the token in %s', (_, pasted) => expect(tokenIn(pasted)).toBe(token));

it.each([' ', '\n', '\r\n'])('takes a token whose header has %j after its brace', (space) => {
  const spaced = token.replace(/\w+/, Buffer.from(`{${space}"alg":"RS256"}`).toString('base64url'));
  expect(tokenIn(`Bearer ${spaced}`)).toBe(spaced);
});

it('does not choose among several, and names an empty one', () => {
  expect(() => tokenIn(JSON.stringify({ id_token: token, access_token: token }))).toThrow('has 2 tokens');
  expect(() => tokenIn('\n')).toThrow('is empty');
});
