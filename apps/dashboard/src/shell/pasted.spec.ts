import { jwtIn } from './pasted';

const TOKEN = 'eyJhbGciOiJFZERTQSJ9.eyJzdWIiOiJhIn0.c2ln-_x';

it.each([
  TOKEN,
  `Bearer ${TOKEN}`,
  `Authorization: Bearer ${TOKEN}\r\n`,
  `"${TOKEN}"`,
  `“${TOKEN}”.`,
  `${TOKEN.slice(0, 9)}\n  ${TOKEN.slice(9)}`,
  `http://127.0.0.1:7400/admin/#token=${TOKEN}`,
  `{"token":"${TOKEN}","jti":"1"}`,
])('finds the token in %j', (pasted) => expect(jwtIn(pasted)).toBe(TOKEN));

it('finds none in an id, and does not choose among two', () => {
  expect(jwtIn('0b6f3a52-eyJ')).toBeUndefined();
  expect(() => jwtIn(`{"id":"${TOKEN}y","access":"${TOKEN}"}`)).toThrow('several tokens');
});
