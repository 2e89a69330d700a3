FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# A new named volume takes its owner from the folder that it covers.
RUN install -d -o node -g node -m 700 /keys
USER node
EXPOSE 7400 9400
ENTRYPOINT ["node", "dist/apps/cli/src/main.js"]
CMD ["--help"]
