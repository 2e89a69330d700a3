import { runWith } from './ai-sdk/versions';

// Its pages resume in another way than those of later releases.
runWith('ai-earliest', /^6\.0\.0$/, ['answers', 'recordings']);
